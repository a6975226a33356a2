"""Columns in which each cell has its own type, as in a sheet or in JSON."""

from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest

from logitkit.data.files.objects import cell_text, from_cells
from logitkit.data.tables.stored import Dates, Text, Unusable

DAY = date(1970, 1, 3)
NOON = datetime(1970, 1, 4, 12)


def table(cells):
    return from_cells({"a": cells}, "sheet", {"NA"})


def test_a_cell_is_shown_as_a_spreadsheet_shows_it():
    cells = [None, True, 3.0, -3.0, 2.5, 2.0**53 - 1, 1.2345e20, -1.2345678e20, 1e21, -1e22, ["é", DAY], {"a": None}]
    assert list(map(cell_text, cells)) == [
        *("", "true", "3", "-3", "2.5", "9007199254740991", "12345" + "0" * 16, "-12345678" + "0" * 13),
        *("1e+21", "-1e+22", '["é", "1970-01-03"]', '{"a": null}'),
    ]
    assert cell_text(9.87654321e20) == "987654321" + "0" * 12


@pytest.mark.parametrize("text", ["0:00:00", "1:02:09", "0:59:10", "59:00:59", "100:30:09.5", "-0:00:11", "-49:01:00"])
def test_a_duration_is_shown_in_hours_minutes_and_seconds(text):
    hours, minutes, seconds = map(float, text.lstrip("-").split(":"))
    length = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    assert cell_text(-length if text[0] == "-" else length) == text


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        *[(["a", None], pl.String), ([True, None], pl.Boolean), ([DAY], pl.Date), ([NOON], pl.Datetime)],
        *[([time(1)], pl.Time), ([1, 2**63 - 1, None], pl.Int64), ([1, 2**200], pl.Object), ([1, 2.0], pl.Int64)],
        *[([1, 2.5], pl.Float64), ([2.5], pl.Float64), ([2.0**53 - 1], pl.Int64), ([-(2.0**53)], pl.Object)],
        *[([1e30], pl.Object), ([1e30, 0.5], pl.Float64), ([2**53 - 1, 0.5], pl.Float64), ([-(2**53), 0.5], pl.Object)],
        *[([2**60 + 1, 0.5], pl.Object), ([1, "a"], pl.Object), ([1, True], pl.Object), ([DAY, NOON, 1], pl.Object)],
        *[([DAY, "a"], pl.Object), ([1, 0.5, "a"], pl.Object)],
    ],
)
def test_a_column_gets_one_type_only_if_that_holds_every_cell_as_it_is(cells, dtype):
    column = table(cells).frame["a"]
    assert (column.dtype, column.to_list()) == (dtype, cells)


def test_a_date_among_times_is_its_midnight():
    assert table([DAY, None, NOON]).frame["a"].to_list() == [datetime(1970, 1, 3), None, NOON]


@pytest.mark.parametrize(
    ("cells", "values", "kind"),
    [
        ([1, 2], [1, 2], None),
        ([1.5, 2], [1.5, 2], None),
        ([True, False], [1, 0], bool),
        ([1, " NA "], [1, np.nan], None),
        ([1, 2.5, "NA"], [1, 2.5, np.nan], None),
        ([True, "NA"], [1, np.nan], bool),
    ],
)
def test_a_missing_word_leaves_numbers_as_numbers(cells, values, kind):
    stored = table(cells).read("a")
    np.testing.assert_array_equal(stored.values, values)
    assert stored.kind is kind


def test_a_missing_word_leaves_dates_as_dates():
    for cells, days in [([DAY], [2]), ([NOON], [3.5]), ([DAY, NOON], [2, 3.5])]:
        stored = table([*cells, "NA"]).read("a")
        assert isinstance(stored, Dates)
        np.testing.assert_array_equal(stored.days, [*days, np.nan])


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        ([1.125, 1.5, 0.125, 7.0, "1.125", "NA", None], ["1.1250", "1.5", "0.125", "7", "1.125", "NA", None]),
        ([2**53 + 1, "NA"], ["9007199254740993", "NA"]),
        ([True, 2], ["true", "2"]),
        ([DAY, NOON, 1], ["1970-01-03", "1970-01-04 12:00:00", "1"]),
        ([time(1, 2)], ["01:02:00"]),
    ],
)
def test_any_other_mixture_is_text(cells, texts):
    stored = table(cells).read("a")
    assert isinstance(stored, Text)
    assert (stored.cells.to_list(), stored.source) == (texts, "file")


def test_lists_and_objects_cannot_be_used():
    assert table([1, [2]]).read("a") == table([{}, "a"]).read("a") == Unusable("lists or other objects")
