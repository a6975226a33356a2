"""SAS's .sas7bdat and .xpt files."""

from collections.abc import Iterator
from pathlib import Path

import pyreadstat

from logitkit.data.files.formats.labelled import begins_with, labelled_table, load
from logitkit.data.files.reading import Reading
from logitkit.data.tables.table import Table


def batches(path: Path, reading: Reading, size: int) -> Iterator[Table]:
    """SAS keeps value labels apart, in a catalog. One beside the file is used."""
    read = pyreadstat.read_xport if begins_with(path, b"HEADER") else pyreadstat.read_sas7bdat
    frame, about = load(read, path, reading, "SAS")
    catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    catalog = next(filter(Path.is_file, catalogs), None)
    formats = load(pyreadstat.read_sas7bcat, catalog, reading, "SAS")[1].value_labels if catalog else {}
    yield labelled_table(frame, about, {name: formats.get(own, {}) for name, own in about.variable_to_label.items()})
