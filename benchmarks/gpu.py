"""A linear probe on a GPU, beside PyTorch's L-BFGS on the same device."""

from functools import partial

import logitkit
from benchmarks import workloads
from benchmarks.race import Race


def probe(rows: int, columns: int, classes: int, seed: int, scale: float) -> Race:
    import torch

    if not torch.cuda.is_available():
        raise ImportError("there is no GPU")
    X, y = (
        torch.asarray(each, device="cuda") for each in workloads.embeddings(int(rows * scale), columns, classes, seed)
    )

    def objective(X, coef, intercept):
        return torch.nn.functional.cross_entropy(X @ coef.T + intercept, y, reduction="sum") + coef.square().sum() / 2

    def lbfgs(dtype, iterations: int):
        given = X.to(dtype)
        weights = [given.new_zeros(shape, requires_grad=True) for shape in ((classes, columns), (classes,))]
        optimiser = torch.optim.LBFGS(
            weights,
            max_iter=iterations,
            history_size=10,
            tolerance_grad=0,
            tolerance_change=0,
            line_search_fn="strong_wolfe",
        )

        def closure():
            optimiser.zero_grad()
            value = objective(given, *weights)
            value.backward()
            return value

        optimiser.step(closure)
        return [each.detach().cpu() for each in weights]

    def value(found) -> float:
        weights = found if isinstance(found, list) else (found.coef_, found.intercept_)
        return float(objective(X.double(), *(torch.asarray(each, device="cuda").double() for each in weights)))

    best = value(logitkit.LogisticRegression(tol=1e-7).fit(X, y))
    limits = [round(100 * 1.3**k) for k in range(14)]
    peers = {
        f"PyTorch L-BFGS, {dtype}": [partial(lbfgs, getattr(torch, dtype), limit) for limit in limits[:count]]
        for dtype, count in (("float32", 8), ("float64", 14))
    }
    ours = partial(logitkit.LogisticRegression().fit, X, y)
    return Race(ours, peers, 1, lambda found: value(found) / best - 1, data_bytes=X.nbytes)


JOBS = {"gpu/probe": partial(probe, 50_000, 768, 100), "gpu/large-probe": partial(probe, 500_000, 768, 1000)}
