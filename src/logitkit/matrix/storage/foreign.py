"""Arrays of other libraries, such as PyTorch and CuPy. None of those is imported here."""

from typing import Any

import numpy as np


def is_foreign(X: Any) -> bool:
    return any(kind.__module__.partition(".")[0] in ("torch", "cupy", "array_api_strict") for kind in type(X).__mro__)


def stays_on_device(X: Any) -> bool:
    """A tensor in the host's memory is faster as a NumPy view, and a device takes only dense rows."""
    if not is_foreign(X):
        return False
    return not hasattr(X, "detach") or not (X.is_cpu or _is_sparse(X))


def _is_sparse(tensor: Any) -> bool:
    return str(tensor.layout) != "torch.strided"


def to_host(values: Any) -> Any:
    """A view where that is possible. Anything but another library's array is left as it is."""
    if type(values) is np.ndarray or not is_foreign(values):
        return values
    if hasattr(values, "detach"):
        return _from_tensor(values.detach().cpu())
    if hasattr(values, "get"):
        return values.get()
    host = values.__array_namespace__().__array_namespace_info__().default_device()
    return np.from_dlpack(values.to_device(host))


def _from_tensor(tensor: Any) -> Any:
    if tensor.is_floating_point() and tensor.itemsize < 4:  # NumPy has no bfloat16.
        tensor = tensor.float()
    if not _is_sparse(tensor):
        return tensor.numpy(force=True)
    from scipy import sparse

    entries = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), tuple(entries.shape))
