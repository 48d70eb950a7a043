"""Searches for the graph with the highest score."""

from collections.abc import Callable

import numpy as np

from priorly.base.errors import unknown
from priorly.networks.learning.constraints import Parents
from priorly.networks.learning.landscape import Landscape
from priorly.networks.learning.searches.hill_climb import hill_climb
from priorly.networks.learning.searches.orders import search_orders

# A search starts from a graph that meets the constraints, and returns one that is no worse.
Search = Callable[[Landscape, list[Parents], np.random.Generator], list[Parents]]

SEARCHES: dict[str, Search] = {
    "order": search_orders,
    "hill-climb": hill_climb,
}


def find_search(name: str) -> Search:
    key = str(name).strip().lower().replace("_", "-")
    if key not in SEARCHES:
        raise unknown("search", name, SEARCHES)
    return SEARCHES[key]
