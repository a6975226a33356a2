"""The model file: JSON with a version and a checksum, and no rows of data."""

import hashlib
import json
import math
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from logitkit._support.outputs import Place
from logitkit._support.trees import Tree
from logitkit.data.formula.expressions import OPERATIONS, leaves
from logitkit.data.formula.parser import MOST_TERMS, MOST_WAYS
from logitkit.data.formula.schema import Schema
from logitkit.data.formula.variables import Factor, Numeric, Variable
from logitkit.data.outcome import Outcome
from logitkit.errors import FileError
from logitkit.families import family_named
from logitkit.fitting.estimation import Estimates
from logitkit.model.core import Core, Provenance

M = TypeVar("M", bound=Core)
FORMAT = "logitkit-model"
VERSION = 1
_MOST_BYTES = 2 << 30
_MOST_DEPTH = 120
_STATES = {"finite": 0.0, "+inf": 1.0, "-inf": -1.0, "aliased": math.nan}


def _checksum(record: dict[str, Any]) -> str:
    return hashlib.sha256(
        json.dumps({k: v for k, v in record.items() if k != "sha256"}, sort_keys=True).encode()
    ).hexdigest()


def to_json(model: Core) -> str:
    schema = model._schema
    estimates = model._estimates
    words = {str(value): word for word, value in _STATES.items()}
    record: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "formula": model.formula,
        "family": model._family.name,
        "outcome": model._outcome._asdict(),
        "threshold": model.threshold,
        "variables": [
            variable._asdict() | ({"columns": list(variable.columns.items())} if isinstance(variable, Numeric) else {})
            for variable in schema.variables
        ],
        "products": [term.variables for term in schema.terms],
        "intercept": bool(schema.intercept),
        "every_level": schema.every_level,
        "terms": schema.names,
        "coef": estimates.coef.tolist(),
        "states": [words[str(sign + 0.0)] for sign in estimates.signs.tolist()],
        "covariance_root": None if estimates.root is None else estimates.root.tolist(),
        "means": model._means.tolist(),
        "fit": {name: value for name, value in estimates._asdict().items() if name not in ("coef", "signs", "root")},
        "provenance": model._provenance._asdict(),
    }
    record["sha256"] = _checksum(record)
    return "{\n" + ",\n".join(f" {json.dumps(name)}: {json.dumps(value)}" for name, value in record.items()) + "\n}\n"


def load(path: Place, kind: type[M]) -> M:
    try:
        return _from_record(_read(Path(path).expanduser()), kind)
    except (OSError, FileError) as error:
        reason = getattr(error, "strerror", None) or error
    except (KeyError, TypeError, ValueError, IndexError, AttributeError, OverflowError, RecursionError) as error:
        reason = f"its contents are not a valid model ({type(error).__name__}: {str(error)[:100]})"
    raise FileError(f"Cannot load {str(path)!r}: {reason}.")


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        if b"{" not in file.read(64):
            raise FileError("it is not a logitkit model file")
    if path.stat().st_size > _MOST_BYTES:
        raise FileError(f"it is larger than the limit of {_MOST_BYTES >> 30} GB")
    try:
        record = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise FileError("it is truncated, damaged or not JSON") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise FileError("it is not a logitkit model file")
    if record["version"] > VERSION:
        raise FileError(
            f"its format is version {record['version']}, newer than this logitkit reads ({VERSION}). Upgrade logitkit"
        )
    if record.get("sha256") != _checksum(record):
        raise FileError("it has been edited or damaged since it was saved: its checksum does not match")
    return record


def _expect(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)


def _typed(value: Any, kind: Any) -> Any:
    _expect(isinstance(value, kind), f"{str(value)[:30]} has the wrong type")
    return value


def _numbers(values: Any, length: int, axes: int = 1) -> Any:
    array = np.array(values, np.float64)
    _expect(
        array.ndim == axes and len(array) == length and np.isfinite(array).all(), "numbers are missing or not finite"
    )
    return array


def _tree(node: Any, depth: int = 0) -> Tree:
    match node:
        case ["column", str()] | ["is", str(), str()]:
            return tuple(node)
        case ["number", float(value)] if math.isfinite(value):
            return tuple(node)
        case [str(sign), *operands] if depth < _MOST_DEPTH and OPERATIONS[sign].nin == len(operands):
            return (sign, *(_tree(operand, depth + 1) for operand in operands))
    raise ValueError("an expression is malformed")


def _levels(values: Any) -> list[Any]:
    _expect(_typed(values, list) and len(set(values)) == len(values), "levels are missing or repeated")
    return [_typed(level, str | int | float) for level in values]


def _variable(entry: dict[str, Any]) -> Variable:
    name = _typed(entry["name"], str)
    tree = _tree(entry["tree"])
    if "levels" not in entry:
        columns = {_typed(label, str): _tree(node) for label, node in entry["columns"]}
        _expect(
            all(set(leaves(column)) == set(leaves(tree)) != set() for column in columns.values()),
            "a basis reads other columns",
        )
        return Numeric(name, tree, columns)
    _expect(
        _typed(entry["reference"], int) in range(len(entry["levels"])) and any(leaves(tree)), "a reference is no level"
    )
    _expect(tree[0] == "column" or not any(isinstance(level, str) for level in entry["levels"]), "a level is no number")
    return Factor(name, tree, _levels(entry["levels"]), entry["reference"])


def _from_record(record: dict[str, Any], kind: type[M]) -> M:
    variables = list(map(_variable, record["variables"]))
    products = list(map(tuple, record["products"]))
    sound = (0 < len(set(each)) == len(each) <= MOST_WAYS and min(each) >= 0 for each in products)
    _expect(len(products) <= MOST_TERMS and all(sound), "a term is malformed")
    schema = Schema(variables, products, _typed(record["intercept"], bool), _typed(record["every_level"], bool))
    _expect(
        schema.width == len(record["terms"]) and schema.names == record["terms"], "the terms do not match the variables"
    )
    outcome = Outcome(**record["outcome"])
    outcome = outcome._replace(
        name=_typed(outcome.name, str), tree=_tree(outcome.tree), classes=_levels(outcome.classes)
    )
    for name in outcome.trials, outcome.offset, outcome.weights:
        _typed(name, str | None)
    family = family_named(record["family"], len(outcome.classes))
    size = schema.width * family.outputs + family.extras
    root = record["covariance_root"]
    fit = record["fit"]
    signs = np.array([_STATES[state] for state in record["states"]]).reshape(size)
    loglik, null, saturated = (float(fit[f"{which}loglik"]) for which in ("", "null_", "saturated_"))
    _expect(
        null < 0 and -1e300 < loglik <= 1e-6 and 0 < _typed(fit["n_obs"], int) < 1e18,
        "the fit's figures are impossible",
    )
    estimates = Estimates(
        _typed(fit["method"], str),
        _typed(fit["errors"], str | None),
        _numbers(record["coef"], size),
        signs,
        None if root is None else _numbers(root, size, 2),
        loglik,
        null,
        saturated,
        fit["n_obs"],
        _numbers(fit["class_weights"], family.classes).tolist(),
        list(map(str, fit["warnings"])),
    )
    n_dropped, dropped, remarks = Provenance(**record["provenance"])
    counts = {str(reason): int(count) for reason, count in (dropped or {}).items()}
    model = kind(
        schema, outcome, family, estimates, Provenance(int(n_dropped), counts, [(str(a), str(b)) for a, b in remarks])
    )
    model.threshold = record["threshold"]
    vars(model)["_means"] = _numbers(record["means"], schema.width)
    return model
