"""How each engine reads a cell strictly. sqlglot spells everything else.

Engines are lenient in different ways: one takes a quoted name for a string, one any word for zero, one `a` for `A`.
So each dialect reads its cells with syntax that engines with other meanings for it reject.
"""

from typing import NamedTuple

from logitkit._support.checks import require_choice

_NUMBER = "'^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$'"


class Dialect(NamedTuple):
    """In the patterns, `{cell}` is a quoted column, and `{text}` and `{number}` are what those fields make of it."""

    sqlglot_name: str
    text: str  # Which compares character for character.
    number: str  # A double, once `is_not_number` is false.
    is_not_number: str
    plain_text: str = "{text}"  # Which LOWER and TRIM work on.
    is_text_inexact: str = ""  # Where that cannot be ruled out.
    is_not_flag: str = "{is_not_number}"  # The same, for a column that may hold booleans.
    is_text: str = "TYPEOF({cell}) IN ('text', 'VARCHAR', 'string', 'STRING')"  # Whether it is stored as text.
    fails_in_exp: bool = True  # Where the result would overflow or underflow.
    has_least: bool = True
    quotes_as: str = ""  # The dialect whose quotation marks it takes for a name, if not its own.
    takes_names_for_strings: bool = False  # Whether an engine that accepts it may do so.


_POSTGRES = Dialect(
    "postgres",
    text='CAST({cell} AS TEXT) COLLATE "C"',
    number="CAST({cell} AS DOUBLE PRECISION)",
    is_not_number=f"{{text}} !~ {_NUMBER}",
    is_text="CAST(PG_TYPEOF({cell}) AS TEXT) NOT IN ('numeric', 'real', 'double precision')",
)
_MYSQL = Dialect(
    "mysql",
    text="CAST(CONVERT({cell} USING utf8mb4) AS BINARY)",
    number="({cell} + 0e0)",
    # An ENUM or SET adds as its position, not as its text.
    is_not_number=(
        f"({{plain_text}} NOT REGEXP {_NUMBER} OR ABS({{number}} - ({{plain_text}} + 0e0)) > 1e-4 * ABS({{number}}))"
    ),
    plain_text="CONVERT({cell} USING utf8mb4)",
    is_text="COERCIBILITY({cell}) <> 5",  # That of a number.
)
_SQL_SERVER = Dialect(
    "tsql",
    text="CAST({cell} AS NVARCHAR(4000)) COLLATE Latin1_General_BIN2",
    number="TRY_CAST({cell} AS FLOAT)",
    is_not_number="({number} IS NULL OR {text} NOT LIKE '%[0-9]%')",  # It takes an empty text for zero.
    is_text="CAST(SQL_VARIANT_PROPERTY({cell}, 'BaseType') AS VARCHAR(20)) LIKE '%char'",
    has_least=False,
)
# What SQLite, DuckDB and PostgreSQL all accept. SQLite's `||` drops a column's collation, and the others' keeps it.
PORTABLE = Dialect(
    "postgres",
    text="(CAST({cell} AS TEXT) || '')",
    number="CAST({cell} AS DOUBLE PRECISION)",
    is_not_number="{cell} <> {number}",  # As in SQLite's own. The others fail at a word.
    is_not_flag=(
        "(TRIM(CASE WHEN {text} LIKE '-%' THEN SUBSTR({text}, 2) ELSE {text} END, '0123456789') NOT IN ('', '.')"
        " OR LTRIM({text}, '-.') = '')"
    ),
    is_text="+{cell} <> +{number}",  # The sign stops SQLite from converting, and the others fail at a signed text.
    is_text_inexact="{text} || 'a' = {text} || 'A' OR {text} || 'e' = {text} || 'é'",
    has_least=False,
    takes_names_for_strings=True,
)
DIALECTS = {
    "sqlite": Dialect(
        "sqlite",
        text="CAST({cell} AS TEXT) COLLATE BINARY",
        number="CAST({cell} AS REAL)",
        is_not_number="{cell} IS NOT {number}",  # The comparison converts text only if all of it is a number.
        fails_in_exp=False,
        has_least=False,
        quotes_as="mysql",  # A name in double quotes that is no column would be a string.
    ),
    "duckdb": Dialect(
        "duckdb",
        text='CAST({cell} AS TEXT) COLLATE "C"',
        number="TRY_CAST({cell} AS DOUBLE)",
        is_not_number="{number} IS NULL",
        fails_in_exp=False,
    ),
    "postgres": _POSTGRES,
    "postgresql": _POSTGRES,
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "sqlserver": _SQL_SERVER,
    "tsql": _SQL_SERVER,
    "bigquery": Dialect(
        "bigquery",
        text="COLLATE(CAST({cell} AS STRING), '')",
        number="SAFE_CAST({cell} AS FLOAT64)",
        is_not_number="({number} IS NULL OR IS_NAN({number}))",
        is_not_flag="SAFE_CAST({text} AS FLOAT64) - SAFE_CAST({text} AS FLOAT64) IS DISTINCT FROM 0",
    ),
    "snowflake": Dialect(
        "snowflake",
        text="COLLATE(TO_VARCHAR({cell}), '')",
        number="CAST({cell} AS DOUBLE)",
        is_not_number="TRY_TO_DOUBLE({text}) IS NULL",
        is_text="TYPEOF(TO_VARIANT({cell})) = 'VARCHAR'",
    ),
    "spark": Dialect(
        "spark",
        text="TRY_CAST({cell} AS STRING)",
        number="TRY_CAST({cell} AS DOUBLE)",
        is_not_number="{number} IS NULL",
        fails_in_exp=False,
    ),
}


def dialect_named(name: str | None) -> Dialect:
    if name is None:
        return PORTABLE
    key = name.lower().replace(" ", "") if isinstance(name, str) else name
    require_choice("dialect", key, *DIALECTS)
    return DIALECTS[key]
