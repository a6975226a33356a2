"""Rows of results, and the frames that they come back in."""

from typing import Any

from logitkit.data.tables.frames import make_frame
from logitkit.fitting.result import Result

Record = dict[str, Any]


def class_label(name: Any) -> Record:
    """What starts a record that is about one of several classes. `name` is None where one record serves all."""
    return {} if name is None else {"class": str(name)}


def as_frame(result: Result, records: list[Record], names: list[str]) -> Any:
    """Of the kind that was fitted, led by the class if the records have one."""
    names = ["class", *names] if records and "class" in records[0] else names
    columns = {name: [record.get(name) for record in records] for name in names}
    return make_frame(result.provenance.frame_kind, columns)
