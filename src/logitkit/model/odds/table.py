"""The comparisons, laid out for a paper."""

from logitkit._support.text import p_value, with_limits
from logitkit.fitting.result import Result
from logitkit.fitting.selection import SELECTED
from logitkit.model.captions import footnote, odds_of
from logitkit.model.odds.comparisons import can_compare
from logitkit.model.records import Record
from logitkit.model.text_table import TextTable

AS_COEFFICIENTS = (
    "This model file lacks the values at which to compare curves and interactions, so their lines are single "
    "coefficients, and not odds ratios. Fit again for those."
)


def odds_table(result: Result, records: list[Record], level: float) -> TextTable:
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
    return TextTable(cells, 1 + ("Level" in names), result.provenance.files, _notes(result))


def _notes(result: Result) -> list[str]:
    notes = [footnote(result)]
    if len(result.outcome.classes) > 2:
        notes.append(f"The odds are of {odds_of(result)}.")
    if not result.variance.is_model_based and result.variance.label:
        notes.append(f"Errors: robust ({result.variance.label}).")
    notes += [f"Terms were selected {text}." for heading, text in result.provenance.remarks if heading == SELECTED]
    return notes if can_compare(result) else [*notes, AS_COEFFICIENTS]


def _ratio_text(record: Record, prefix: str) -> str:
    if f"{prefix}odds_ratio" not in record:
        return ""
    if record.get("reference"):
        return "1 (reference)"
    if record["dropped"] and not prefix:
        return "dropped by the penalty"
    return with_limits(*(record[prefix + name] for name in ("odds_ratio", "lower", "upper")))
