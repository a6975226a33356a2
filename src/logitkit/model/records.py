"""Rows of results, and the frames that they come back in."""

from collections.abc import Mapping
from typing import Any

from logitkit.data.tables.frames import make_frame
from logitkit.fitting.result import Result
from logitkit.model.captions import footnotes
from logitkit.model.text_table import remember_notes

Record = dict[str, Any]


def class_label(name: Any) -> Record:
    """What starts a record that is about one of several classes. `name` is None where one record serves all."""
    return {} if name is None else {"class": str(name)}


def as_frame(result: Result, records: list[Record], names: list[str]) -> Any:
    """Of the kind that was fitted, led by the class if the records have one."""
    names = ["class", *names] if records and "class" in records[0] else names
    columns = {name: [record.get(name) for record in records] for name in names}
    return captioned(result, columns)


def captioned(result: Result, columns: Mapping[str, Any], kind: str | None = None) -> Any:
    """A frame that `TextTable.of` will give the model's footnotes."""
    return remember_notes(make_frame(kind or result.provenance.frame_kind, columns), footnotes(result))
