"""The model file: JSON with a version and a checksum, and no rows of data."""

import hashlib
import json
import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.outputs import Place
from logitkit._support.trees import Tree
from logitkit.data.dataset import Provenance
from logitkit.data.formula.axes import Landmarks
from logitkit.data.formula.expressions import OPERATIONS, leaves
from logitkit.data.formula.schema import Schema, WideSchema
from logitkit.data.formula.variables import POOLED, Factor, Numeric, Variable
from logitkit.data.meanings.meaning import Meaning
from logitkit.data.outcome import Outcome
from logitkit.errors import FileError, LogitkitWarning
from logitkit.families import family_named
from logitkit.fitting.covariances.variance import Satterthwaite, Variance
from logitkit.fitting.diagnosis.estimability import Undetermined
from logitkit.fitting.likelihoods import LogLikelihoods
from logitkit.fitting.methods import method_named
from logitkit.fitting.result import Result
from logitkit.model.file_format import (
    ColumnEntry,
    FitEntry,
    MatrixEntry,
    ModelFile,
    OutcomeEntry,
    ProfileEntry,
    ProvenanceEntry,
    SatterthwaiteEntry,
    State,
    UndeterminedEntry,
    VariableEntry,
)
from logitkit.model.intervals import KEPT_LEVEL, for_keeping
from logitkit.model.migrations import migrated

FORMAT = "logitkit-model"
VERSION = 2
_MOST_BYTES = 2 << 30  # Above the largest covariance that we write.
_MOST_DEPTH = 120  # Of a tree: a formula's own nesting, and a spline's within that.
_SIGNS: dict[State, float] = {"finite": 0.0, "+inf": 1.0, "-inf": -1.0, "either": math.nan, "aliased": 0.0}


def checksum(record: dict[str, Any]) -> str:
    content = {key: value for key, value in record.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def to_json(result: Result, threshold: float) -> str:
    """A line for each key."""
    result = for_keeping(result)
    record = msgspec.to_builtins(_as_entries(result, threshold), enc_hook=lambda scalar: scalar.item())
    record["sha256"] = checksum(record)
    return "{\n" + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items()) + "\n}\n"


def load(path: Place) -> tuple[Result, float]:
    """A result and its threshold."""
    try:
        entries = msgspec.convert(migrated(_read(Path(path).expanduser())), ModelFile)
        return _as_result(entries), entries.threshold
    except (OSError, FileError) as error:
        reason = getattr(error, "strerror", None) or error
    except (msgspec.ValidationError, AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        reason = f"its contents are not a valid model ({type(error).__name__}: {str(error)[:100]})"
    raise FileError(f"Cannot load {str(path)!r}: {reason}.")


def _as_entries(result: Result, threshold: float) -> ModelFile:
    schema = result.schema
    variance = result.variance
    provenance = result.provenance
    undetermined = list(map(_listed, result.undetermined))
    memo = result.memo
    matrix = MatrixEntry(schema.n_columns, schema.places.tolist()) if isinstance(schema, WideSchema) else None
    return ModelFile(
        format=FORMAT,
        version=VERSION,
        formula=result.formula,
        family=result.family.name,
        outcome=OutcomeEntry(**result.outcome._asdict()),
        columns={name: ColumnEntry(**meaning._asdict()) for name, meaning in schema.meanings.items()},
        threshold=threshold,
        variables=[] if matrix else list(map(_variable_entry, schema.variables)),
        products=[] if matrix else [term.variables for term in schema.terms],
        intercept=bool(schema.intercept),
        every_level=schema.every_level,
        terms=[] if matrix else schema.names,
        coef=result.coef.tolist(),
        states=_states(result),
        covariance_root=None if variance.root is None else variance.root.tolist(),
        means=result.column_means.tolist(),
        fit=FitEntry(
            method=method_named(result.method.name).name,  # One that is not registered could not be loaded.
            errors=variance.label,
            model_based=variance.is_model_based,
            loglik=result.logliks.fitted,
            null_loglik=result.logliks.null,
            saturated_loglik=result.logliks.saturated,
            n_obs=result.n_obs,
            class_weights=list(result.class_counts),
            warnings=list(map(str, result.warnings)),
            df=None if math.isinf(variance.df) else variance.df,
            clusters=variance.clusters,
        ),
        provenance=ProvenanceEntry(provenance.n_dropped, dict(provenance.dropped), list(provenance.remarks)),
        satterthwaite=variance.satterthwaite and SatterthwaiteEntry(*map(_listed, variance.satterthwaite)),
        undetermined=UndeterminedEntry(*undetermined) if any(undetermined) else None,
        profiles=ProfileEntry(_listed(memo["p_values"]), _listed(memo[KEPT_LEVEL])) if "p_values" in memo else None,
        landmarks=dict(result.landmarks),
        combinations=[(factors, cells.tolist()) for factors, cells in schema.combinations.items()],
        matrix=matrix,
    )


def _states(result: Result) -> list[State]:
    tests = [result.is_aliased, result.signs > 0, result.signs < 0, np.isnan(result.signs)]
    return np.select(tests, ["aliased", "+inf", "-inf", "either"], "finite").tolist()


def _listed(values: Array | None) -> Any:
    """JSON has no number that is not finite."""
    return None if values is None else np.ma.masked_invalid(values).tolist()


def _variable_entry(variable: Variable) -> VariableEntry:
    if isinstance(variable, Factor):
        return VariableEntry(**variable._asdict())
    return VariableEntry(variable.name, variable.tree, columns=list(variable.columns.items()))


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        if b"{" not in file.read(64):
            raise FileError("it is not a logitkit model file")
    if path.stat().st_size > _MOST_BYTES:
        raise FileError(f"it is larger than the limit of {_MOST_BYTES >> 30} GB")
    try:
        record = json.loads(path.read_bytes())
    except ValueError, RecursionError:
        raise FileError("it is truncated, damaged or not JSON") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise FileError("it is not a logitkit model file")
    if (version := record["version"]) > VERSION:
        raise FileError(
            f"its format is version {version}, newer than this logitkit reads ({VERSION}). Upgrade logitkit"
        )
    if record.get("sha256") != checksum(record):
        raise FileError("it has been edited or damaged since it was saved: its checksum does not match")
    return record


def _as_result(entries: ModelFile) -> Result:
    """The types are right by now. What is checked here is that the entries agree with one another."""
    schema = _schema(entries)
    outcome = Outcome(**msgspec.structs.asdict(entries.outcome))
    family = family_named(entries.family, len(_distinct(outcome.classes)))
    size = family.size(schema.width)
    fit = entries.fit
    provenance = entries.provenance
    result = Result(
        schema=schema,
        outcome=outcome._replace(tree=_tree(outcome.tree)),
        family=family,
        method=method_named(fit.method),
        coef=_array(entries.coef, size),
        signs=_array([_SIGNS[state] for state in entries.states], size),
        dropped=np.flatnonzero([state == "aliased" for state in entries.states]),
        undetermined=_undetermined(entries.undetermined or UndeterminedEntry(), schema.width, size),
        variance=_variance(entries, size),
        logliks=LogLikelihoods(fit.loglik, fit.null_loglik, fit.saturated_loglik),
        n_obs=fit.n_obs,
        class_counts=tuple(_array(fit.class_weights, family.classes).tolist()),
        warnings=list(map(LogitkitWarning, fit.warnings)),
        provenance=Provenance(provenance.n_dropped, provenance.dropped or {}, provenance.remarks),
        kept_means=_array(entries.means, schema.width),
        kept_landmarks={name: Landmarks(*entry) for name, entry in entries.landmarks.items()},
    )
    if profiles := entries.profiles:
        result.memo.update({"p_values": _array(profiles.p_values, size), KEPT_LEVEL: _array(profiles.limits, size)})
    return result


def _variance(entries: ModelFile, size: int) -> Variance:
    fit = entries.fit
    freedom = () if entries.satterthwaite is None else msgspec.structs.astuple(entries.satterthwaite)
    return Variance(
        root=None if entries.covariance_root is None else _array(entries.covariance_root, size),
        label=fit.errors,
        df=fit.df or math.inf,
        satterthwaite=Satterthwaite(*(_array(part, size) for part in freedom)) if freedom else None,
        is_model_based=fit.model_based,
        clusters=fit.clusters,
    )


def _undetermined(entry: UndeterminedEntry, width: int, size: int) -> Undetermined:
    return Undetermined(
        aliased=None if entry.aliased is None else _array(entry.aliased, width),
        unbounded=None if entry.unbounded is None else _array(entry.unbounded, size),
        opposed=None if entry.opposed is None else np.array([_array(part, width) for part in entry.opposed]),
    )


def _schema(entries: ModelFile) -> Schema:
    if matrix := entries.matrix:
        return WideSchema(matrix.n_columns, _ascending(matrix.used, matrix.n_columns), entries.intercept)
    products = [tuple(_distinct(product)) for product in entries.products]
    meanings = {name: Meaning(**msgspec.structs.asdict(entry)) for name, entry in entries.columns.items()}
    variables = list(map(_variable, entries.variables))
    combinations = {
        factors: _ascending(cells, math.prod(len(entries.variables[v].levels or ()) for v in factors))
        for factors, cells in entries.combinations
    }
    schema = Schema(variables, products, entries.intercept, entries.every_level, meanings, combinations)
    _expect(
        schema.width == len(entries.terms) and schema.names == entries.terms, "the terms do not match the variables"
    )
    return schema


def _variable(entry: VariableEntry) -> Variable:
    tree = _tree(entry.tree)
    own_leaves = set(leaves(tree))
    _expect(bool(own_leaves), "a variable reads no column")
    if entry.levels is None:
        columns = {label: _tree(node) for label, node in entry.columns or ()}
        is_basis = bool(columns) and all(set(leaves(column)) == own_leaves for column in columns.values())
        _expect(is_basis, "a basis reads other columns")
        return Numeric(entry.name, tree, columns)
    has_text = any(isinstance(level, str) for level in entry.levels[: len(entry.levels) - entry.pools])
    _expect(not entry.pools or (len(entry.levels) > 1 and entry.levels[-1] == POOLED), "a pooled level is missing")
    _expect(tree[0] == "column" or not has_text, "a level is no number")
    _expect(entry.reference in range(len(entry.levels)), "a reference is no level")
    return Factor(entry.name, tree, _distinct(entry.levels), entry.reference or 0, entry.pools)


def _tree(node: Any, depth: int = 0) -> Tree:
    match node:
        case ["column", str()] | ["is", str(), str()]:
            return tuple(node)
        case ["number", float(value)] if math.isfinite(value):
            return tuple(node)
        case [str(sign), *operands] if depth < _MOST_DEPTH and OPERATIONS[sign].nin == len(operands):
            return (sign, *(_tree(operand, depth + 1) for operand in operands))
    raise ValueError("an expression is malformed")


def _ascending(values: list[int], end: int) -> Array:
    positions = np.array(values, np.int64)
    _expect(bool((np.diff(positions) > 0).all() and (positions < end).all()), "positions are out of order or range")
    return positions


def _distinct(values: Any) -> Any:
    _expect(len(set(values)) == len(values), "a level or a variable is repeated")
    return values


def _array(values: list[Any], length: int) -> Array:
    _expect(len(values) == length, "numbers are missing")
    return np.array(values, np.float64)


def _expect(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(what)
