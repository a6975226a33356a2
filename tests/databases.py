"""Four SQL engines. Each server runs in a temporary folder, and listens only on a socket there."""

import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import psycopg
import pymysql
import pytest

ERRORS = (sqlite3.Error, duckdb.Error, psycopg.Error, pymysql.Error)
PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
OWNER = "nobody" if getattr(os, "geteuid", lambda: 1)() == 0 else None  # Neither server runs as root.


def program(name):
    if (found := shutil.which(name, path=PATH)) is None:
        (pytest.fail if os.environ.get("LOGITKIT_NEEDS_SERVERS") else pytest.skip)(f"{name} is not installed")
    return found


@contextmanager
def server(prepare, start, connect):
    """Each takes the folder."""
    with TemporaryDirectory() as folder:
        if OWNER:
            shutil.chown(folder, OWNER)
        quietly = {"user": OWNER, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(prepare(folder), check=True, **quietly)
        with subprocess.Popen(start(folder), **quietly) as process:
            try:
                with closing(once_listening(connect, folder)) as connection:
                    yield connection
            finally:
                process.terminate()


def once_listening(connect, folder):
    for _ in range(600):
        try:
            return connect(folder)
        except ERRORS:
            time.sleep(0.1)
    return connect(folder)


def postgres():
    return server(
        lambda folder: [
            program("initdb"),
            f"{folder}/data",
            *["-U", "me", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"],
        ],
        lambda folder: [program("postgres"), "-D", f"{folder}/data", "-k", folder, "-h", "", "-F", "-c", "jit=off"],
        lambda folder: psycopg.connect(host=folder, user="me", dbname="postgres", autocommit=True),
    )


def mariadb():
    def options(folder):
        return ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]

    def connect(folder):
        if not Path(folder, "socket").exists():
            raise pymysql.Error
        connection = pymysql.connect(unix_socket=f"{folder}/socket", charset="utf8mb4", autocommit=True)
        connection.query("CREATE DATABASE scores CHARACTER SET utf8mb4")
        connection.select_db("scores")
        return connection

    local = ["--skip-networking", "--skip-grant-tables"]
    return server(
        lambda folder: [program("mariadb-install-db"), *options(folder)],
        lambda folder: [program("mariadbd"), *options(folder), f"--socket={folder}/socket", *local],
        connect,
    )


CONNECTIONS = {
    "sqlite": lambda: closing(sqlite3.connect(":memory:")),
    "duckdb": lambda: closing(duckdb.connect()),
    "postgres": postgres,
    "mariadb": mariadb,
}


class Engine:
    def __init__(self, name, connection):
        self.name = name
        self.cursor = connection.cursor()

    def load(self, rows, **types):
        """A frame, as the table `t`. A column's type follows its values unless it is given."""
        quote = "`" if self.name == "mariadb" else '"'
        usual = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN"}
        columns = [
            f"{quote}{name.replace(quote, 2 * quote)}{quote} {types.get(name, usual.get(kind.kind, 'VARCHAR(99)'))}"
            for name, kind in rows.dtypes.items()
        ]
        self.cursor.execute("DROP TABLE IF EXISTS t")
        self.cursor.execute(f"CREATE TABLE t (id INTEGER, {', '.join(columns)})")
        marks = ", ".join(["?" if self.name in ("sqlite", "duckdb") else "%s"] * (1 + len(columns)))
        cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
        self.cursor.executemany(f"INSERT INTO t VALUES ({marks})", [[k, *row] for k, row in enumerate(cells)])

    def scores(self, expression):
        self.cursor.execute(f"SELECT {expression} FROM t ORDER BY id")
        return [float("nan") if score is None else float(score) for (score,) in self.cursor.fetchall()]
