"""The `logitkit` command. Commands import what they need when they run, so that `--help` is quick."""

import gc
import os
import signal
import sys
from typing import Annotated

import typer

from logitkit import __version__
from logitkit._support.wording import printable
from logitkit.cli.compare import compare
from logitkit.cli.evaluate import evaluate
from logitkit.cli.export import export
from logitkit.cli.fit import fit
from logitkit.cli.options import with_option_groups
from logitkit.cli.predict import predict
from logitkit.errors import FormulaError, LogitkitError, SettingError

_CLOSED_PIPE = 141  # As when a signal ends a program for that.

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (fit, predict, evaluate, compare, export):
    app.command()(with_option_groups(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"logitkit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Logistic regression that reaches the true optimum and says when there is none.

    Exit codes: 0 for success, 1 for a fault in the data or a file, 2 for one in the arguments, 130 after Ctrl-C.
    """


def run() -> None:
    """As a process of its own, where collecting garbage during imports and at exit only slows a small fit."""
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):  # So that an unfinished output is removed.
        if signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    gc.set_threshold(1_000_000)
    try:
        main()
    except SystemExit as ending:
        if ending.code:
            _drop_output()
        raise
    finally:
        gc.freeze()


def _drop_output() -> None:
    """Python would otherwise try to write what is left again as it ends, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            app(prog_name="logitkit", windows_expand_args=False)  # A pattern is for us to expand.
        except SystemExit as ending:  # Typer takes a closed pipe for a fault.
            raise ending.__context__ if isinstance(ending.__context__, BrokenPipeError) else ending from None
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        sys.exit(_CLOSED_PIPE)
    except OSError as error:
        print(f"Error: Cannot write the output: {printable(error.strerror or error)}.", file=sys.stderr)
        sys.exit(1)
    except LogitkitError as error:
        print(f"Error: {printable(error)}", file=sys.stderr)
        sys.exit(2 if isinstance(error, SettingError | FormulaError) else 1)
