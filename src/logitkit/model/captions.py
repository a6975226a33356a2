"""What was modelled and on how many rows, as summaries, tables and figures say it."""

from logitkit._support.wording import counted, listed
from logitkit.data.outcome import Outcome
from logitkit.fitting.result import Result

_MOST_CLASSES = 12  # So that a fact stays a few lines long.
_ON_READING = {"Left out", "Reading", "As numbers", "Streamed"}  # Remarks that only the summary needs.


def outcome_and_rows(result: Result) -> list[tuple[str, str]]:
    outcome = result.outcome
    counts = result.class_counts
    used = f"{result.n_obs:,} used"
    if len(outcome.classes) > 2:
        sizes = (f"{name} ({count:,.0f})" for name, count in zip(outcome.classes, counts, strict=True))
        return [("Outcome", f"{outcome.name}, {result.family.name}: {listed(sizes, _MOST_CLASSES)}"), ("Rows", used)]
    if outcome.fractional:
        return [("Outcome", f"{outcome.name}, a fraction with a mean of {counts[1] / sum(counts):.4g}"), ("Rows", used)]
    rows = f"{used}, with {counted(counts[1], 'event')}"
    if outcome.trials is None:
        return [("Event", f"{event_of(outcome)} (against {outcome.classes[0]})"), ("Rows", rows)]
    return [
        ("Event", event_of(outcome)),
        ("Rows", f"{rows} in {counted(sum(counts), 'trial')}"),
    ]


def event_of(outcome: Outcome) -> str:
    """With several classes, or none, just the outcome."""
    if outcome.trials:
        return f"{outcome.name} out of {outcome.trials}"
    has_one_event = len(outcome.classes) == 2 and not outcome.fractional
    return f"{outcome.name} = {outcome.classes[1]}" if has_one_event else outcome.name


def odds_of(result: Result) -> str:
    """What an odds ratio compares."""
    outcome = result.outcome
    if len(outcome.classes) == 2:
        return event_of(outcome)
    first, *_, last = outcome.classes
    if result.family.n_thresholds:
        return f"a higher class of {outcome.name} ({first} to {last})"
    return f"each class of {outcome.name} against {first}"


def footnotes(result: Result) -> list[str]:
    """What a reader of any one table must know."""
    provenance = result.provenance
    facts = " ".join(f"{heading}: {text}." for heading, text in outcome_and_rows(result))
    dropped = f" {counted(provenance.n_dropped, 'row')} dropped." if provenance.n_dropped else ""
    remarks = [remark for remark in provenance.remarks if remark[0] not in _ON_READING]
    others = [f"{heading}: {text}." for heading, text in [*method_and_errors(result), *remarks] if text]
    return [facts + dropped, *others, *map(str, result.warnings)]


def method_and_errors(result: Result) -> list[tuple[str, str]]:
    variance = result.variance
    errors = "" if variance.is_model_based or variance.label is None else f"robust ({variance.label})"
    return [("Offset", result.outcome.offset or ""), ("Method", result.method.description), ("Errors", errors)]
