"""Objects that stay on the workers of a Dask cluster. A lost one is recomputed from its task."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from logitkit._support import costs
from logitkit.errors import SettingError
from logitkit.matrix.source import add
from logitkit.matrix.sources.disk import OnDisk, SpillFile
from logitkit.matrix.sources.parts import Change, Parts, changed

_AT_ONCE = 2  # Partitions in memory, with no cluster.
_FAN_IN = 16  # Summaries that one task merges: few rounds, and no worker holds many Hessians at once.


def distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise SettingError("Dask needs an extra: pip install 'logitkit[dask]'.") from None
    return distributed


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def _run(changes: _Opaque, item: Any) -> Any:
    with np.errstate(all="ignore"):
        return changed(changes.value, item)


def _merged(merge: _Opaque, *summaries: Any) -> Any:
    from copy import deepcopy

    total = deepcopy(summaries[0])  # A merge may work in place, and a task may be run twice.
    for summary in summaries[1:]:
        total = merge.value(total, summary)
    return total


class _Opaque:
    """Keeps Dask from searching an argument for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


class OnCluster(Parts):
    latency = costs.CLUSTER_LATENCY

    def __init__(self, client: Any, futures: Sequence[Any]) -> None:
        super().__init__(futures)
        self._client = client
        self.threads = max(1, sum(client.nthreads().values()))

    def _submit(self, *more: Change) -> list[Any]:
        changes = [_Opaque((*old, *more)) for _, old in self.items]
        return self._client.map(_run, changes, [handle for handle, _ in self.items], pure=False)

    def reduce[T](self, summarise: Callable[[Any], T], merge: Callable[[T, T], T] = add) -> T:
        level = self._submit(summarise)
        # A last round of merging would take longer on the cluster than here.
        while len(level) > _FAN_IN:
            groups = (level[k : k + _FAN_IN] for k in range(0, len(level), _FAN_IN))
            level = [self._client.submit(_merged, _Opaque(merge), *group, pure=False) for group in groups]
        return _merged(_Opaque(merge), *self._client.gather(level))

    def persist(self) -> Self:
        return self._with([(future, ()) for future in self._submit()])


@contextmanager
def placed(tasks: Sequence[Any]) -> Iterator[Parts]:
    """Delayed objects, on the current client's workers; with no client, computed a few at a time and spilled to disk.

    Either way they are computed together, so that what they share is done once.
    """
    import dask

    try:
        client = distributed().default_client()
    except ValueError:
        spill = dask.delayed(SpillFile().add, pure=False)
        yield OnDisk(dask.compute(*map(spill, tasks), scheduler="threads", num_workers=_AT_ONCE), _AT_ONCE)
    else:
        yield OnCluster(client, client.compute(list(tasks)))


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    library = distributed()
    try:
        client = library.Client(address, timeout=15)
    except (OSError, ValueError) as error:
        raise SettingError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from None
    with client:
        yield
