"""`logitkit export`."""

import sys
from typing import Annotated, Literal

from typer import Option

from logitkit._support.outputs import check_output, replacing
from logitkit._support.wording import printable
from logitkit.cli.options import ModelFile, Output
from logitkit.errors import SettingError


def export(
    model_file: ModelFile,
    to: Annotated[Literal["sql", "onnx"], Option(help="The language.")],
    output: Output = None,
    event: Annotated[str | None, Option(help="For SQL: the class whose probability is wanted.")] = None,
    dialect: Annotated[
        str | None,
        Option(help="For SQL: sqlite, duckdb, postgres, mysql, mariadb, sqlserver, bigquery, snowflake or spark."),
    ] = None,
) -> None:
    """Write a saved model as one SQL expression or as an ONNX graph.

    logitkit export model.json --to sql
    """
    from logitkit.model.model import load

    if to != "sql" and (event or dialect):
        raise SettingError("--event and --dialect apply only to SQL.")
    if output is not None:
        check_output(output, [model_file])
    model = load(model_file)
    content = f"{model.to_sql(event, dialect)}\n".encode() if to == "sql" else model.to_onnx().SerializeToString()
    if output is not None:
        with replacing(output) as temporary:
            temporary.write_bytes(content)
    elif not sys.stdout.isatty():
        sys.stdout.buffer.write(content)
    elif to == "sql":
        print(*map(printable, content.decode().split("\n")), sep="\n", end="")
    else:
        raise SettingError("ONNX is binary. Name a file with -o.")
