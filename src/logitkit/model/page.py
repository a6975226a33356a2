"""One self-contained HTML page."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

from logitkit._support.wording import printable


class Section(NamedTuple):
    title: str
    text: str = ""
    tables: Sequence[str] = ()  # HTML, escaped already.
    figures: Sequence[str] = ()  # SVG.
    small: bool = True


def svg(draw: Callable[..., Any], size: tuple[float, float] = (4.8, 3.8), margins: Any = None) -> str:
    """`draw(ax=...)`, with its text left as text, which the browser sets in any script."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    out = io.StringIO()
    figure = Figure(size, layout=None if margins else "constrained")
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "logitkit", "text.usetex": False}
    with rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|.*constrained_layout|Matplotlib currently")
        draw(ax=figure.add_axes(margins) if margins else figure.subplots())
        figure.savefig(out, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    text = out.getvalue()
    return re.sub(r"(<svg[^>]*?) xmlns:xlink=\S+(.*?) xmlns=\S+", r"\1\2", text[text.index("<svg") :], count=1)


def render(title: str, formula: str, notes: Sequence[str], sections: Sequence[Section]) -> str:
    from jinja2 import Environment

    template = Environment(autoescape=True).from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(
        title=printable(title), formula=printable(formula), warnings=map(printable, notes), sections=sections
    )
