import math

import pytest
from support import ROOT, command

BIRTHS = ROOT / "examples" / "birthwt.csv"


def test_the_demo_prints_odds_ratios():
    result = command("fit", BIRTHS, "--target", "low")
    assert result.code == 0 and "Odds ratio" in result.out and "Accuracy" in result.out


@pytest.mark.parametrize(("text", "cause"), [(None, "No such file"), ("", "empty"), ("1,1\n2,1\n", "one class")])
def test_a_bad_file_gets_one_line(text, cause, tmp_path):
    if text is not None:
        (tmp_path / "a.csv").write_text(text)
    result = command("fit", tmp_path / "a.csv")
    assert result.code == 1 and cause in result.err and result.err.count("\n") == 1


def test_options_reach_the_model():
    record = command("fit", BIRTHS, "--formula", "low ~ C(ftv > 0)", "--event", "no", "--cov", "hc1", "--json").json()
    assert (
        record["classes"] == ["yes", "no"]
        and record["terms"][1] == "C(ftv > 0)[T.True]"
        and "hc1" in record["notes"]["Errors"]
    )


def test_a_file_with_no_header_predicts_its_last_column(tmp_path):
    (tmp_path / "a.txt").write_text("0\t0\n0\t1\n1\t0\n1\t1\n1\t1\n")
    record = command("fit", tmp_path / "a.txt", "--json").json()
    assert record["terms"] == ["Intercept", "x1"] and record["coef"][1] == pytest.approx(math.log(2))


def test_compare_runs_every_solver(tmp_path):
    record = command("compare", BIRTHS, "--target", "low", "--json", "--plot", tmp_path / "a.png").json()
    assert len(record["solvers"]) == 7 and all(entry["loss_gap"] < 0.01 for entry in record["solvers"])
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
