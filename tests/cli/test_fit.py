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
