"""What was modelled and on how many rows, as summaries, tables and figures say it."""

from logitkit._support.wording import counted, listed
from logitkit.data.outcome import Outcome
from logitkit.fitting.result import Result

_MOST_CLASSES = 12  # So that a fact stays a few lines long.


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
    return (
        f"a later {outcome.name}, from {first} to {last}"
        if result.family.n_thresholds
        else f"each {outcome.name} against {first}"
    )


def footnote(result: Result) -> str:
    dropped = result.provenance.n_dropped
    facts = " ".join(f"{heading}: {text}." for heading, text in outcome_and_rows(result))
    return f"{facts} {counted(dropped, 'row')} dropped." if dropped else facts
