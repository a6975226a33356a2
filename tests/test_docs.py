"""Runs the examples of each page in order: every Python block, and every `logitkit` command."""

import re
import shlex
import shutil

import matplotlib
import pytest
from matplotlib import pyplot
from support import ROOT, command

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    text, names = page.read_text("utf-8"), {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        for line in re.findall(r"^logitkit (.*)", block, re.M) if language == "sh" else []:
            result = command(*shlex.split(line, comments=True))
            assert result.code == 0, result.err
    pyplot.close("all")
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
