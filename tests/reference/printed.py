"""Reading tables back from text and HTML."""

import html
import re

import numpy as np

NUMBER = r"(?<![\w.])[-+]?(?:\d[\d,]*\.?\d*(?:e[-+]?\d+)?|inf)"


def text_rows(text):
    """The cells of each line, which two or more spaces set apart."""
    return [re.split(r" {2,}", line.strip()) for line in str(text).splitlines() if line.strip()]


def html_rows(page):
    rows = re.findall(r"<tr>(.*?)</tr>", page, re.DOTALL)
    return [[html.unescape(cell) for cell in re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row)] for row in rows]


def by_label(rows):
    """The rest of each row, by its first cell."""
    return {label: "  ".join(rest) for label, *rest in rows}


def lines_of(text):
    return by_label(text_rows(text))


def shows(text, *expected, digits=4):
    """The text holds just these numbers, each to that many significant digits or decimal places."""
    found, expected = re.findall(NUMBER, text.replace("95%", "")), np.hstack(expected)
    assert len(found) == len(expected), f"{text!r} should show {expected}"
    for cell, value in zip(found, expected, strict=True):
        if value < 1e-4 and f"<{cell}" in text:
            assert cell == "0.0001"
            continue
        near = value * (1 - 1e-9), value, value * (1 + 1e-9)  # A tie may be rounded either way.
        allowed = [float(f"{each:.{digits}{style}}") for each in near for style in "gf"]
        allowed += [round(value)] if abs(value) > 10**digits else []
        assert float(cell.replace(",", "")) in allowed, f"{text!r} should show {expected}"
