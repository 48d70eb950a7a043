"""Small random networks, and rows drawn from them, made apart from the product's code."""

import numpy as np
import polars as pl


def random_tables(random, variables=6, most_parents=2):
    sizes = random.integers(2, 4, variables)
    graph = [
        tuple(sorted(random.choice(child, min(child, most_parents), replace=False).tolist()))
        for child in range(variables)
    ]
    tables = [random.dirichlet([0.6] * sizes[child], sizes[list(parents)]) for child, parents in enumerate(graph)]
    return sizes, graph, tables


def draw(random, graph, tables, rows):
    """Codes of shape (variables, rows)."""
    codes = np.zeros((len(graph), rows), np.int32)
    for child, parents in enumerate(graph):
        cumulative = np.cumsum(tables[child][tuple(codes[list(parents)])], axis=-1)[..., :-1]
        codes[child] = (random.random((rows, 1)) > cumulative).sum(axis=-1)
    return codes


def frame_of(codes):
    """Columns v0, v1 and so on, with -1 as null."""
    return pl.DataFrame({f"v{index}": pl.Series(column).replace(-1, None) for index, column in enumerate(codes)})


def arcs_of(graph):
    return [(f"v{parent}", f"v{child}") for child, parents in enumerate(graph) for parent in parents]


def with_gaps(random, codes, share):
    return np.where(random.random(codes.shape) < share, -1, codes).astype(np.int32)


WEATHER = pl.DataFrame(
    [
        row.split(",")
        for row in """
        sunny,hot,high,FALSE,no sunny,hot,high,TRUE,no overcast,hot,high,FALSE,yes rainy,mild,high,FALSE,yes
        rainy,cool,normal,FALSE,yes rainy,cool,normal,TRUE,no overcast,cool,normal,TRUE,yes sunny,mild,high,FALSE,no
        sunny,cool,normal,FALSE,yes rainy,mild,normal,FALSE,yes sunny,mild,normal,TRUE,yes overcast,mild,high,TRUE,yes
        overcast,hot,normal,FALSE,yes rainy,mild,high,TRUE,no
        """.split()  # noqa: SIM905
    ],
    ["outlook", "temperature", "humidity", "windy", "play"],
    orient="row",
)
NAIVE = [("play", name) for name in WEATHER.columns[:-1]]
