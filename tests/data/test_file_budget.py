"""How much memory the rows may take."""

import os
from types import SimpleNamespace

import pytest

from logitkit.data import budget
from logitkit.errors import SettingError

resource = pytest.importorskip("resource")


def answering(answer):
    def call(*_):
        if isinstance(answer, Exception):
            raise answer
        return answer

    return call


@pytest.mark.parametrize(
    ("pages", "container", "process", "expected"),
    [
        (1001, "max\n", None, 1001 * 4096 / 2),
        (1001, FileNotFoundError(), None, 1001 * 4096 / 2),
        (1001, "3001\n", None, 1500.5),
        (1001, "9000000\n", 10**8, 1001 * 4096 / 2),
        (1001, "max\n", 6001, 6001 / 4),
        (ValueError(), "max\n", None, 4e9),
    ],
)
def test_the_default_is_half_of_the_least_limit(pages, container, process, expected, monkeypatch):
    monkeypatch.setattr(os, "sysconf", lambda name: answering(pages if name == "SC_PHYS_PAGES" else 4096)())
    monkeypatch.setattr(budget, "Path", lambda _: SimpleNamespace(read_text=answering(container)))
    monkeypatch.setattr(resource, "getrlimit", answering((process or resource.RLIM_INFINITY, 10**12)))
    assert budget.budget_in_bytes(None) == expected


def test_a_size_is_a_positive_number_with_any_unit():
    sizes = {123: 123, 1e20: 1e20, "7b": 7, " 1.5 mb ": 1.5e6, "3k": 3e3, "3G": 3e9, "3TB": 3e12}
    sizes |= {f"3{prefix}iB": 3 * 1024**power for power, prefix in enumerate("KMGT", 1)}
    assert {size: budget.budget_in_bytes(size) for size in sizes} == sizes
    for size in (0, "0GB", -1, "much", "2PB"):
        with pytest.raises(SettingError, match="memory must be a size"):
            budget.budget_in_bytes(size)
