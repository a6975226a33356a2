"""Which classes an outcome has, which rows are used, and the row that each error names."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from logitkit.data import matching
from logitkit.data.arrays import factors
from logitkit.data.arrays.labels import encode_batch, encode_labels
from logitkit.data.files.reading import Reading
from logitkit.data.formula.schema import Schema
from logitkit.data.formula.variables import Factor
from logitkit.data.observations import Sample
from logitkit.data.opening import open_dataset
from logitkit.data.outcome import Outcome, Tallied, choose_classes, class_codes
from logitkit.data.rows import Rows
from logitkit.data.specification import Specification
from logitkit.data.tables.columns import Labels, Numbers
from logitkit.data.tables.table import Table
from logitkit.errors import DataError, SettingError
from logitkit.families.conditional import SETS
from logitkit.matrix import Response
from logitkit.matrix.matrices import dense
from logitkit.matrix.storage.columnar import Columnar

Y = ("column", "y")


def rows(**given):
    """As a file's are numbered, below its header."""
    columns = {
        name: own if isinstance(own, Labels) else Numbers(np.array(own, float), None) for name, own in given.items()
    }
    n = len(next(iter(columns.values()))[0])
    return Rows.complete(Table(list(columns), n, columns.__getitem__, row_numbers=np.arange(n) + 2))


def tallied(sizes, **details):
    return Tallied.of(Y, "w", rows(y=Labels(np.arange(len(sizes)), list(sizes), **details), w=list(sizes.values())))


def refusal(call, *arguments):
    with pytest.raises(DataError) as caught:
        call(*arguments)
    return str(caught.value)


def test_the_classes_and_the_event():
    three = {"a": 2, "b": 2, "c": 2}
    for sizes, event, order, expected in [
        (three, None, None, (["a", "b", "c"], False)),
        (three, "b", None, (["not b", "b"], True)),
        (three, None, ["c", "z", "a", "b"], (["c", "a", "b"], False)),
        ({"a": 1, "b": 1}, "a", None, (["b", "a"], False)),
        ({"b": 1, "a": 1, "c": 0}, None, None, (["a", "b"], False)),
        ({"case": 1, "control": 1}, None, None, (["control", "case"], False)),
        ({"well": 1, "control": 1}, None, None, (["control", "well"], False)),
        ({"control": 1, "case": 1}, None, None, (["control", "case"], False)),
        ({"alive": 1, "dead": 1}, None, None, (["alive", "dead"], False)),
    ]:
        assert choose_classes("y", tallied(sizes), event, order) == expected
    assert choose_classes("y", tallied({"b": 1, "a": 1}, has_own_order=True), None, None) == (["b", "a"], False)
    for sizes, order, message in [
        ({"a": 3}, None, "only one class, 'a',"),
        (three, ["a", "b", "c", 1, "1"], "order repeats a value"),
        (three, ["a", "c"], "is 'b' in row 3, which order does not list"),
        (dict.fromkeys([1.0, 2.0, 2.5, 3.0, 4.0], 2), None, "such as 1.0, 2.0, 2.5 and 3.0, and does not look like"),
    ]:
        assert message in refusal(choose_classes, "y", tallied(sizes), None, order)


def test_a_third_value_is_a_slip_below_one_row_in_fifty():
    for sizes in [
        {"no": 49, "yes": 49, "x": 2},
        {"no": 90, "yes": 90, "x": 9, "z": 2},
        {"a": 500, "b": 500, "c": 2},
        {0: 500, 1: 500, 2: 2},
        {0: 500, 3: 500, 9: 2},
        {0.0: 5, 3.0: 5, 9.0: 2},
    ]:
        assert choose_classes("y", tallied(sizes), None, None) == (list(sizes), False)
    for sizes, message in [
        ({"no": 50, "yes": 49, "x": 2}, "'x' in just 2 rows, first row 4;"),
        ({"no": 500, "z": 3, "x": 4, "yes": 500}, "'z' in just 3 rows, first row 3;"),
        ({0: 500, 1: 500, 9: 2}, "9 in just 2 rows"),
        ({"a": 3, "b": 1, "c": 3}, "'b' in just 1 row, first row 3;"),
    ]:
        assert message in refusal(choose_classes, "y", tallied(sizes), None, None)
        assert choose_classes("y", tallied(sizes, ordered=True), None, None)[0] == list(sizes)


def test_parts_add_up_to_at_most_a_thousand_classes():
    both = tallied({"b": 3, "d": 5}).merge(tallied({"a": 7, "b": 11}))
    assert both.found == {"a": (7, "row 2"), "b": (14, "row 2"), "d": (5, "row 3")}
    assert tallied({"a": 1, "b": 1}).merge(tallied({"c": 1})).labels.levels == ["a", "b", "c"]
    assert Tallied.of(Y, None, rows(y=[5, 5, 3, 4, 3])).found == {3: (2, "row 4"), 4: (1, "row 5"), 5: (2, "row 2")}
    most, more = (tallied(dict.fromkeys(range(n), 2)) for n in (1000, 1001))
    assert len(choose_classes("y", most, None, None)[0]) == 1000
    for too_many in (more, most.merge(tallied({-1: 2})), more.merge(most)):
        assert "at most 1,000" in refusal(choose_classes, "y", too_many, None, None)
    assert "computed in row 3" in refusal(Tallied.of, ("sqrt", Y), None, rows(y=[1, -1, 4]))


def test_new_outcomes_are_coded_as_the_model_knows_them():
    labels = Labels(np.array([2, 0, 1]), ["a", "b", "c"])
    outcome = Outcome("y", Y, ["c", "a"])
    assert class_codes(outcome, labels.take(slice(2)), str).tolist() == [0, 1]
    assert class_codes(outcome, Labels(np.array([0, -1]), ["a"]), str).tolist() == [1, -1]
    assert class_codes(Outcome("y", Y, ["not a", "a"], True), labels, str).tolist() == [0, 1, 0]
    assert "is 'b' in 2; the model knows 'c' and 'a'" in refusal(class_codes, outcome, labels, str)


def test_dropped_rows_are_counted_by_reason_and_the_rest_keep_their_numbers():
    kept = rows(a=[np.nan, 1, np.nan, 2, 3, 4], b=[np.nan, 1, 1, 0, 1, 2]).without_zeros("b", None)
    assert (kept.dropped, kept.n_skipped) == ({"missing a": 2, "missing b": 1, "zero b": 1}, 0)
    assert (kept.names().tolist(), kept.place(1)) == ([3, 6, 7], "row 6")
    np.testing.assert_array_equal(kept.aligned_with_table(np.ones((3, 2)))[:, 1], [np.nan, 1, np.nan, np.nan, 1, 1])
    assert kept.replacing("a", 2.5).values("a").tolist() == [2.5] * 3


def test_an_edited_column_is_named():
    given = rows(a=[1.0, 2.0], b=[1.0, 2.0])
    given.columns["b"] = given.columns["b"]._replace(checksum=0)
    given.require_unedited(["a"])
    assert "'b' has been changed in place" in refusal(given.require_unedited, ["a", "b"])


def test_an_unseen_level_is_named_with_its_row():
    schema = Schema([Factor("f", ("column", "f"), ["b", "c"])], [(0,)], True)
    given = rows(f=Labels(np.array([1, 2, 0, 0]), ["a", "b", "c"]))
    assert "level 'a' in row 4, which" in refusal(given.refuse_unseen, schema, "")
    assert given.take(np.arange(2)).unseen(schema) == given.replacing("f", "c").unseen(schema) == []


def test_events_and_shares_must_fit_their_trials():
    outcome = Outcome("y", Y, [0, 1], trials="n", weights="w")
    response = rows(y=[0, 0.28 * 50, 3, 1e6 - 1e-8], n=[2, 14, 4, 2e6], w=[1, 2, 3, 1]).response(outcome)
    assert (response.y.tolist(), response.weight.tolist()) == ([0, 1, 0.75, 0.5], [2, 28, 12, 2e6])
    for events, message in [
        (2.5, "whole numbers, but is 2.5 in row 3"),
        (2 + 1e-9, "whole numbers"),
        (1e-13, "whole numbers"),
        (5, "y is more than n in row 3"),
    ]:
        assert message in refusal(rows(y=[4, events], n=[4, 4], w=[1, 1]).response, outcome)
    rows(y=[0.33, 0.67, 0.13, 0.12, 0, 1], n=[3, 3, 8, 8, 5, 5]).require_shares(outcome)
    for share in (0.34, 0.328):
        message = refusal(rows(y=[0.5, share], n=[2, 3]).require_shares, outcome)
        assert f"{share} in row 3, which is no share of 3 trials" in message


def test_sampling_weights_have_a_mean_of_one_over_all_parts():
    given, outcome = rows(y=[0, 1], w=[1, 7]), Outcome("y", Y, [0, 1], weights="w", survey=True)
    assert given.response(outcome).weight.tolist() == [0.25, 1.75]
    assert given.response(outcome, 2).weight.tolist() == [0.5, 3.5]


def test_an_estimators_classes_are_numpys():
    for y in (
        [3, 1, 3],
        [1, 3, 3],
        [0.0, 2.0, 1.0],
        ["b", "a"],
        [True, False],
        range(10_000),
        np.array([*"bca"], object),
    ):
        np.testing.assert_equal(encode_labels(np.array(y)), np.unique(y, return_inverse=True))
    for y, message in [
        ([4, 4], "only one class, 4."),
        (range(10_001), "10,001 classes, and the limit is 10,000"),
        ([0, 0.5], "continuous"),
        ([0, np.nan, 1], "(NaN) in row 1"),
        ([0, 1, np.inf], "infinity in row 2"),
        *((np.array(["a", gap], object), f"missing value ({gap}) in row 1") for gap in (None, np.nan, pd.NA)),
        (np.array(["a", "b", 1], object), "'a' in row 0 and 1 in row 2"),
        (np.array([1, "a"], object), "1 in row 0 and 'a' in row 1"),
        (np.array([1, 2], object), "Unknown label type: unknown"),
    ]:
        assert message in refusal(encode_labels, np.array(y))


def test_a_batch_may_lack_classes_that_are_known():
    known = np.array([1, 5, 7])
    for y, declared, earlier in [([5], [7, 1, 5], None), ([7], None, known), ([1], known, known), (known, None, None)]:
        np.testing.assert_equal(encode_batch(np.array(y), declared, earlier), (known, np.searchsorted(known, y)))
    assert "first batch has only one" in refusal(encode_batch, known[:1], None, None)
    assert "is 1 and 5, but earlier batches had 1, 5 and 7" in refusal(encode_batch, known, [1, 5], known)
    assert "has 2 in row 1" in refusal(encode_batch, np.array([1, 2]), None, known)


def test_an_estimator_takes_a_frames_factors_and_drops_no_row():
    for build in (pd.DataFrame, pl.DataFrame, pa.table):
        assert [factors.has_factors(build({"n": [1], "x": [cell]})) for cell in ("a", 1)] == [True, False]
    frame = pd.DataFrame({"f": pd.Categorical(["a", "b", "b"], ["a", "b", "c"]), "t": ["p", "q", "p"]})
    reduced, full = (factors.learn(frame, intercept=True, every_level=every)[0] for every in (False, True))
    assert (reduced.names[1:], full.names[1:]) == (["f[T.b]", "t[T.q]"], ["f[a]", "f[b]", "f[c]", "t[p]", "t[q]"])
    assert dense(factors.encode(frame, reduced, allows_unseen=False).matrix()).tolist() == [
        [1, 0, 0],
        [1, 1, 1],
        [1, 1, 0],
    ]
    assert "column 't', row 1" in refusal(factors.extend, frame.assign(t=["p", None, "q"]), reduced)
    assert "no rows" in refusal(factors.extend, frame[:0], reduced)


def test_only_sets_with_a_case_and_a_control_say_anything(monkeypatch):
    response = Response(np.array([0, 1, 0, 1, 0, 1, 1, 1, 0.0]), groups={SETS: np.array([0, 1, 2, 2, 0, 1, 3, 3, 3])})
    mask, n_sets = matching.uninformative(response)
    assert (np.flatnonzero(mask).tolist(), n_sets) == ([0, 1, 4, 5], 2)
    assert "No matched set" in refusal(matching.uninformative, response.pick(mask))
    design = Columnar.of([np.arange(9.0)] * 2, 9, centred=False)
    monkeypatch.setattr(matching, "_MOST_CELLS", 27)
    matching.matched_source(design, response)
    monkeypatch.setattr(matching, "_MOST_CELLS", 26)
    assert "at most 26 rows times columns" in refusal(matching.matched_source, design, response)


def test_a_file_is_streamed_only_if_it_passes_the_budget(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("y,x\n" + "0,1\n1,2\n" * 50)
    for memory, is_held in [(None, True), ("16KB", True), ("1KB", False)]:  # Its doubles alone take 1.6 KB.
        with open_dataset("y ~ x", path, Specification(), Reading(), memory=memory) as dataset:
            assert isinstance(dataset.observations, Sample) == is_held
    with pytest.raises(SettingError, match="memory must be a size"):
        open_dataset("y ~ x", {"y": [0, 1], "x": [1, 2]}, Specification(), Reading(), memory="much").__enter__()
