"""Arrays that grow in place of lists."""

import numpy as np

from priorly.base.arrays import Array


def grown(array: Array, least: int, used: int) -> Array:
    """The first `used` rows, then zeros, up to a power of two that is at least `least`."""
    larger = np.zeros((1 << (least - 1).bit_length(), *array.shape[1:]), array.dtype)
    larger[:used] = array[:used]
    return larger
