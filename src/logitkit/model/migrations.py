"""From each released version of the model file to the next."""

from collections.abc import Iterator
from typing import Any

from logitkit.data.formula.expressions import leaves
from logitkit.fitting.covariances import MODEL_BASED

Record = dict[str, Any]


def migrated(record: Record) -> Record:
    for step in _STEPS[max(record["version"], 1) - 1 :]:
        record = step(record)
    return record


def _from_1(record: Record) -> Record:
    """Version 1 kept nothing of how cells were written. It read each file by that file's own conventions."""
    meaning = {"decimal": "file", "fractional": True, "percent": None, "day_first": None, "missing": (), "label": None}
    factors = (each for each in record["variables"] if each["tree"][0] == "column" and each.get("levels"))
    truths = {each["tree"][1] for each in factors if isinstance(each["levels"][0], bool)}
    columns = {
        name: meaning | {"kind": kind, "from_file": True, "codes": (), "folds": False, "flags": name in truths}
        for name, kind in _kinds_in_1(record)
    }
    fit = record["fit"]
    clusters = (fit["errors"] or "").partition(" clusters of ")[2]
    fit = fit | {"model_based": fit["errors"] in (MODEL_BASED.name, None), "clusters": [clusters] if clusters else []}
    # It kept no direction of separation. The signs are one, where that is by levels.
    signs = [{"+inf": 1.0, "-inf": -1.0}.get(state, 0.0) for state in record["states"]]
    is_partly_separated = any(signs) and record["covariance_root"] is not None
    return record | {
        "columns": columns,
        "fit": fit,
        "undetermined": {"unbounded": signs} if is_partly_separated else None,
    }


def _kinds_in_1(record: Record) -> Iterator[tuple[str, str]]:
    outcome = record["outcome"]
    yield from ((name, "number") for key in ("trials", "offset", "weights") if (name := outcome[key]))
    for variable in [outcome | {"levels": outcome["classes"][-1:]}, *record["variables"]]:
        has_text = any(isinstance(level, str) for level in variable.get("levels") or ())
        for sign, name, *_ in leaves(variable["tree"]):
            yield name, "label" if has_text or sign == "is" else "number"


_STEPS = [_from_1]
