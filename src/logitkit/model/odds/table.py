"""The comparisons, laid out for a paper."""

from logitkit._support.text import p_value, with_limits
from logitkit.fitting.result import Result
from logitkit.model.captions import footnotes, odds_of
from logitkit.model.odds.comparisons import can_compare
from logitkit.model.records import Record
from logitkit.model.text_table import TextTable

AS_COEFFICIENTS = (
    "This model file lacks the values at which to compare curves and interactions, so their lines are single "
    "coefficients, and not odds ratios. Fit again for those."
)


def odds_table(result: Result, records: list[Record], level: float, method: str | None) -> TextTable:
    """Without the columns that would be empty."""
    interval = f" ({100 * level:g}% CI)" if result.method.has_inference else ""
    labels = result.labels
    rows = []
    previous = None
    for record in records:
        name = record["variable"]
        row = {
            "Variable": "" if name == previous else labels.get(name, name),
            "Level": record["level"],
            "Class": record.get("class", ""),
            "Events / total": f"{record['events']:,} / {record['total']:,}" if "events" in record else "",
            f"Crude OR{interval}": _ratio_text(record, "crude_"),
            f"Adjusted OR{interval}": _ratio_text(record, ""),
            "p-value": p_value(record["p_value"]),
        }
        rows.append(row)
        previous = name
    names = [name for name in (rows[0] if rows else []) if any(row[name] for row in rows)]
    cells = [names, *([row[name] for name in names] for row in rows)]
    return TextTable(cells, 1 + ("Level" in names), result.provenance.files, _notes(result, method))


def _notes(result: Result, method: str | None) -> list[str]:
    first, *others = footnotes(result)
    notes = [first]
    if len(result.outcome.classes) > 2:
        counted_as = "; events are of the highest" if result.family.n_thresholds else ""
        notes.append(f"The odds are of {odds_of(result)}{counted_as}.")
    if method and (method == "profile") != result.method.prefers_profiles:
        notes.append(f"Intervals: {'profile likelihood' if method == 'profile' else 'Wald'}.")
    return notes + others + [AS_COEFFICIENTS] * (not can_compare(result))


def _ratio_text(record: Record, prefix: str) -> str:
    if f"{prefix}odds_ratio" not in record:
        return ""
    if record.get("reference"):
        return "1 (reference)"
    if record["dropped"] and not prefix:
        return "dropped by the penalty"
    return with_limits(*(record[prefix + name] for name in ("odds_ratio", "lower", "upper")))
