"""The one array annotation that every layer shares."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

LARGEST = 1e100  # Squares of values below this can be summed without overflow.
