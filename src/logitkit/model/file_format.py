"""The keys of a model file and the types of their values. docs/deployment.md says what each means."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from logitkit.data.formula.parser import MOST_TERMS, MOST_WAYS

Level = str | bool | int | float
Finite = Annotated[float, Meta(gt=-1e308, lt=1e308)]
Position = Annotated[int, Meta(ge=0)]
Product = Annotated[tuple[Position, ...], Meta(min_length=1, max_length=MOST_WAYS)]
State = Literal["finite", "+inf", "-inf", "either", "aliased"]


class VariableEntry(Struct, omit_defaults=True):
    """A factor has `levels` and `reference`, and any other variable `columns`."""

    name: str
    tree: Any
    levels: list[Level] | None = None
    reference: Position | None = None
    pools: bool = False
    columns: list[tuple[str, Any]] | None = None


class OutcomeEntry(Struct):
    name: str
    tree: Any
    classes: Annotated[list[Level], Meta(min_length=2)]
    pooled: bool
    trials: str | None
    offset: str | None
    weights: str | None
    survey: bool
    fractional: bool = False


class ColumnEntry(Struct):
    kind: Literal["number", "truth", "date", "label"]
    decimal: Literal[".", ",", "file"] | None
    fractional: bool
    percent: bool | None
    day_first: bool | None
    missing: tuple[str, ...]
    from_file: bool
    label: str | None
    codes: tuple[tuple[float, str], ...]
    folds: bool
    flags: bool = False


class FitEntry(Struct, omit_defaults=True):
    method: str
    errors: str | None
    model_based: bool
    loglik: Annotated[float, Meta(gt=-1e300, le=1e-6)]  # Rounding can leave a perfect fit just above zero.
    null_loglik: Annotated[float, Meta(gt=-1e300, lt=0)]
    saturated_loglik: Finite
    n_obs: Annotated[int, Meta(gt=0, lt=10**18)]
    class_weights: list[Finite]
    warnings: list[str]
    df: Annotated[float, Meta(gt=0)] | None = None  # Of the covariance, where they are finite.
    clusters: tuple[str, ...] = ()


class SatterthwaiteEntry(Struct):
    each: list[Annotated[float, Meta(gt=0)] | None]
    model_root: list[list[Finite]]
    spread: list[list[Finite]]


class UndeterminedEntry(Struct, omit_defaults=True):
    aliased: list[Finite] | None = None
    unbounded: list[Finite] | None = None
    opposed: Annotated[list[list[Finite]], Meta(min_length=2)] | None = None


class ProfileEntry(Struct):
    """For each coefficient. Null stands for NaN."""

    p_values: list[float | None]
    limits: list[tuple[float | None, float | None]]


class ProvenanceEntry(Struct):
    n_dropped: int
    dropped: dict[str, int] | None
    remarks: list[tuple[str, str]]


class MatrixEntry(Struct):
    """In place of variables, products and terms, for some of the unnamed columns of a very wide matrix."""

    n_columns: Annotated[int, Meta(gt=0, lt=2**62)]
    used: list[Annotated[int, Meta(ge=0, lt=2**62)]]


class ModelFile(Struct, omit_defaults=True):
    format: str
    version: int
    formula: str
    family: str
    outcome: OutcomeEntry
    columns: dict[str, ColumnEntry]
    threshold: Annotated[float, Meta(ge=0, le=1)]
    variables: list[VariableEntry]
    products: Annotated[list[Product], Meta(max_length=MOST_TERMS)]
    intercept: bool
    every_level: bool
    terms: list[str]
    coef: list[Finite]
    states: list[State]
    covariance_root: list[list[Finite]] | None
    means: list[Finite]
    fit: FitEntry
    provenance: ProvenanceEntry
    satterthwaite: SatterthwaiteEntry | None = None
    undetermined: UndeterminedEntry | None = None
    profiles: ProfileEntry | None = None
    landmarks: dict[str, tuple[Annotated[list[Level], Meta(min_length=1)], bool]] = {}
    combinations: list[tuple[Product, list[Annotated[int, Meta(ge=0, lt=2**62)]]]] = []
    matrix: MatrixEntry | None = None
