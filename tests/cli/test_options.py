"""Options that clash or are out of range, and what differs on a terminal."""

import gc
import io
import json
import signal

import numpy as np
import pytest
from support import ROOT, command

import logitkit
from logitkit import cli
from logitkit.cli.printing import print_json

BIRTHS = ROOT / "examples" / "birthwt.csv"
AGE = BIRTHS, "--formula", "low ~ age"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.json"
    logitkit.fit("low ~ age", BIRTHS).save(path)
    return path


@pytest.fixture
def separated(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,0\n2,0\n3,0\n4,1\n5,1\n6,1\n")
    return tmp_path / "a.csv", "--target", "y"


@pytest.fixture
def on_terminal(monkeypatch):
    class Terminal(io.TextIOWrapper):
        def isatty(self):
            return True

    monkeypatch.setattr(io, "TextIOWrapper", Terminal)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("fit", *AGE, "--target", "low"), "not both"),
        (("fit", BIRTHS), "--target. The columns are"),
        (("fit", *AGE, "--reference", "a=b", "--reference", "race", "--reference", "ui"), "got 'race'"),
        (("fit", *AGE, "--threshold", "1.01"), "threshold"),
        (("fit", *AGE, "--threshold", "-0.01"), "threshold"),
        (("fit", *AGE, "--seed", "-1"), "seed"),
        (("compare", *AGE, "--C", "0"), "positive"),
        (("compare", *AGE, "--C", "-0.5"), "positive"),
    ],
)
def test_a_fault_in_the_arguments_is_named(arguments, cause):
    result = command(*arguments)
    assert result.code == 2 and cause in result.err


def test_two_outputs_may_not_be_one_file(tmp_path):
    result = command("fit", *AGE, "--save", tmp_path / "a", "--report", tmp_path / ".." / tmp_path.name / "a")
    assert result.code == 2 and "different files" in result.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("threshold", [0.01, 0.99])
def test_a_threshold_is_saved_and_the_summary_is_text(threshold, tmp_path):
    result = command("fit", *AGE, "--threshold", threshold, "--seed", 0, "--save", tmp_path / "a.json")
    assert "on the rows fitted" in result.out and not result.out.startswith("{")
    assert logitkit.load(tmp_path / "a.json").threshold == threshold


def test_compare_counts_the_rows_that_it_leaves_out(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,0\n2,1\n3,0\n4,1\n5,1\n,1\n,0\n,0\n")
    assert command("compare", tmp_path / "a.csv", "--target", "y", "--solver", "newton").out.startswith("5 of 8 rows")


@pytest.mark.parametrize(("most", "asked", "runs"), [(1, (), False), (2, (), True), (1, ("--solver", "newton"), True)])
def test_compare_leaves_newton_out_of_a_large_problem_unless_asked(monkeypatch, most, asked, runs):
    monkeypatch.setattr("logitkit.fitting.comparison.MOST_FACTORED", most)
    monkeypatch.setattr("logitkit.fitting.comparison.NAMES", ["auto", "newton", "bfgs"])
    names = [entry["solver"] for entry in command("compare", *AGE, *asked, "--json").json()["solvers"]]
    assert names == ["newton"] * runs + ["bfgs"] * (not asked)


def test_warnings_go_to_the_standard_error_of_a_pipe(separated):
    assert command("fit", *separated).err.startswith("Warning: ")
    result = command("compare", *separated, "--solver", "newton")
    assert result.err.startswith("Warning: ") and "no" in result.out.split()


def test_on_a_terminal_only_json_needs_its_warnings_repeated(separated, on_terminal):
    assert "Warning: " not in command("fit", *separated).err
    assert "Warning: " in command("fit", *separated, "--json").err


def test_a_terminal_gets_sql_but_no_binary_graph(saved, on_terminal):
    assert command("export", saved, "--to", "sql").out == logitkit.load(saved).to_sql() + "\n"
    result = command("export", saved, "--to", "onnx")
    assert (result.code, result.out) == (2, "") and "binary" in result.err


def test_json_has_strings_for_infinities_and_null_for_nan(capsys):
    print_json({"a": np.array([[1.5, np.inf], [-np.inf, np.nan]]), "b": (np.int64(2), "c")})
    assert json.loads(capsys.readouterr().out) == {"a": [[1.5, "inf"], ["-inf", None]], "b": [2, "c"]}


def test_the_version_is_printed():
    assert command("--version")[:2] == (0, f"logitkit {logitkit.__version__}\n")


def test_a_terminated_process_unwinds_and_exits_as_the_shell_expects(monkeypatch):
    handlers = {}
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    monkeypatch.setattr(gc, "set_threshold", lambda _: None)
    monkeypatch.setattr(gc, "freeze", lambda: None)
    monkeypatch.setattr(cli, "main", lambda: handlers[signal.SIGTERM](signal.SIGTERM, None))
    with pytest.raises(SystemExit) as ended:
        cli.run()
    assert ended.value.code == 128 + signal.SIGTERM
