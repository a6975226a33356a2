"""SciPy's conversions trust a matrix's indices, as our kernels do, and a bad one would crash the process."""

from typing import Any

from logitkit._support.arrays import Array
from logitkit.errors import DataError


def as_sound_rows(X: Any) -> Any:
    """As CSR."""
    _require_sound(X)
    rows = X.tocsr()
    if X.format == "lil":  # Its columns are copied as they are.
        _require_sound(rows)
    return rows


def _require_sound(X: Any) -> None:
    if not _is_sound(X):
        raise DataError("X is a damaged sparse matrix: its indices point outside its shape or its data.")


def _is_sound(X: Any) -> bool:
    match X.format:
        case "csr":
            return _is_compressed(X, *X.shape)
        case "csc":
            return _is_compressed(X, *X.shape[::-1])
        case "bsr":
            return _is_compressed(X, *(size // block for size, block in zip(X.shape, X.blocksize, strict=True)))
        case "coo":
            return all(
                len(axis) == len(X.data) and _is_within(axis, size)
                for axis, size in zip(X.coords, X.shape, strict=True)
            )
        case "lil":
            return len(X.rows) == X.shape[0] and list(map(len, X.rows)) == list(map(len, X.data))
        case "dia":
            return len(X.offsets) == len(X.data)
    return all(0 <= row < X.shape[0] and 0 <= column < X.shape[1] for row, column in X.keys())  # noqa: SIM118


def _is_compressed(X: Any, n_runs: int, n_places: int) -> bool:
    starts = X.indptr
    if len(starts) != n_runs + 1 or starts[0] < 0 or starts[-1] > min(len(X.indices), len(X.data)):
        return False
    return bool((starts[1:] >= starts[:-1]).all()) and _is_within(X.indices[starts[0] : starts[-1]], n_places)


def _is_within(indices: Array, size: int) -> bool:
    """A negative one is huge when it is read without its sign."""
    return not len(indices) or int(indices.view(f"u{indices.itemsize}").max()) < size
