"""Predictions for a Dask frame, each partition's made when it is computed."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any


def by_partition(predict: Callable[[Any], Any], data: Any, name: str, outputs: Sequence[Any]) -> Any:
    """A Series with the frame's index; or a frame, if each row has several `outputs`."""
    labelled = partial(_labelled, predict, name, outputs)
    return data.map_partitions(labelled, meta=labelled(data._meta), enforce_metadata=False)


def _labelled(predict: Callable[[Any], Any], name: str, outputs: Sequence[Any], part: Any) -> Any:
    import pandas as pd

    found = predict(part)
    if isinstance(found, pd.DataFrame):
        return found.set_axis(part.index)
    if found.ndim == 1:
        return pd.Series(found, part.index, name=name)
    return pd.DataFrame(found, part.index, list(outputs[-found.shape[1] :]))
