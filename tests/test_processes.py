"""Threads, forks, signals and the kernel cache."""

import os
import shlex
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from support import ROOT, command, problem
from threadpoolctl import threadpool_info

import logitkit
from logitkit import LogisticRegression
from logitkit._support.threads import thread_count

BIRTHS = ROOT / "examples" / "birthwt.csv"
PRELUDE = """
import os, numpy as np
from logitkit import LogisticRegression
rng = np.random.default_rng(0)
X = rng.normal(size=(60_000, 30)); y = X[:, 0] + rng.logistic(size=len(X)) > 0
fit = lambda: LogisticRegression(n_jobs=2).fit(X, y).coef_
"""


def run(script, **environment):
    result = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_concurrent_fits_give_the_same_bits():
    X, y = problem(60_000, 30)
    LogisticRegression().fit(X, y)
    limits = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: LogisticRegression(n_jobs=2).fit(X, y).coef_, range(8)))
    assert all(np.array_equal(result, results[0]) for result in results)
    assert threadpool_info() == limits


def test_joblib_workers_fit_memory_mapped_input():
    X, y = problem(60_000, 30)
    expected = LogisticRegression().fit(X, y).coef_
    for model in joblib.Parallel(2)(joblib.delayed(LogisticRegression().fit)(X, y) for _ in range(2)):
        np.testing.assert_allclose(model.coef_, expected, atol=1e-5)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit():
    script = "first = fit()\nif not os.fork(): os._exit(int((fit() != first).any()))\nprint(os.wait()[1])"
    assert run(PRELUDE + script) == ["0"]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
def test_an_interrupt_stops_a_fit_and_leaves_the_pool_usable():
    script = """
import signal
first = fit()
signal.signal(signal.SIGALRM, signal.default_int_handler)
try:
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    while True: fit()
except KeyboardInterrupt:
    print((fit() == first).all())
"""
    assert run(PRELUDE + script) == ["True"]


def test_it_runs_where_no_cache_can_be_written():
    script = """
from numba.core import caching
caching.CacheImpl._locator_classes = []
from logitkit import LogisticRegression
print(LogisticRegression().fit([[0.0], [1.0]], [0, 1]).converged_)
"""
    assert run(script) == ["True"]


def test_threads_follow_the_share_of_the_processors(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(), thread_count(3)) == (1, 3)


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, logitkit.cli; print(*{'numba', 'numpy', 'polars', 'sklearn'} & set(sys.modules))"
    assert run(script) == []


def test_a_damaged_kernel_cache_is_rebuilt(tmp_path):
    (tmp_path / "kernels.py").write_text(
        "from logitkit._support.jit import kernel\n@kernel\ndef twice(x): return 2 * x"
    )
    script = f"""
import pathlib, sys
sys.path.insert(0, {str(tmp_path)!r})
def fresh():
    sys.modules.pop("kernels", None)
    from kernels import twice
    print(twice(21), sum(twice.stats.cache_hits.values()))
fresh()
middle = lambda content: content[: len(content) // 2] + bytes(64) + content[len(content) // 2 + 64 :]
for pattern, damage in ("*.nbi", lambda _: b""), ("*.nbc", lambda content: content[:99]), ("*.nbc", middle):
    for file in pathlib.Path({str(tmp_path)!r}).rglob(pattern):
        file.write_bytes(damage(file.read_bytes()))
    fresh(), fresh()
"""
    assert run(script, NUMBA_CACHE_DIR=str(tmp_path)) == ["42", "0", *["42", "0", "42", "1"] * 3]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("piped", [False, True])
def test_no_rows_outlive_a_process_that_is_killed(piped, tmp_path):
    script = f"""
import os, logitkit
from logitkit.fitting import engine
engine.fit = lambda *_: os.kill(os.getpid(), 9)
logitkit.fit("low ~ age", {"-" if piped else str(BIRTHS)!r}, memory="1KB")
"""
    with BIRTHS.open() as rows:
        ended = subprocess.run(
            [sys.executable, "-c", script], stdin=rows, env=os.environ | {"TMPDIR": str(tmp_path)}, capture_output=True
        )
    assert ended.returncode == -9, ended.stderr
    for _ in range(200):
        time.sleep(0.05 * any(tmp_path.iterdir()))
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
@pytest.mark.parametrize(
    ("line", "lines"),
    [
        ("{logitkit} predict m.json d.csv | head -c 1", 0),
        ("{logitkit} fit d.csv --target low > /dev/full", 1),
        ("{logitkit} predict m.json d.csv > /dev/full", 1),
        ("ulimit -f 20; {logitkit} predict m.json d.csv -o out.xlsx", 1),
    ],
)
def test_a_closed_pipe_ends_quietly_and_a_full_disk_is_one_line(line, lines, tmp_path):
    header, *rows = BIRTHS.read_text().splitlines(keepends=True)
    (tmp_path / "d.csv").write_text("".join([header, *rows * 20]))
    logitkit.fit("low ~ age", BIRTHS).save(tmp_path / "m.json")
    line = line.format(logitkit=f"{shlex.quote(sys.executable)} -m logitkit")
    ended = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert [text.startswith("Error: Cannot write") for text in ended.stderr.splitlines()] == [True] * lines, (
        ended.stderr
    )
    assert ended.returncode == lines and {path.name for path in tmp_path.iterdir()} == {"d.csv", "m.json"}


def test_a_pattern_reaches_the_command_unexpanded_on_windows_too(monkeypatch):
    seen = {}
    monkeypatch.setattr("logitkit.cli.app", lambda **settings: seen.update(settings) or sys.exit(0))
    assert command("fit", "*.csv").code == 0 and seen["windows_expand_args"] is False


FORKED = """
import os, faulthandler, numpy as np, pandas as pd, polars as pl, pyarrow as pa, logitkit
rng = np.random.default_rng(0)
n = 60_000
frame = pd.DataFrame({"x": rng.normal(size=n), "g": rng.choice(list("cab"), n), "y": rng.integers(2, size=n)})
own = pl.from_pandas(frame)
ordered = own.with_columns(pl.col("g").cast(pl.Enum(list("cab"))))
kinds = [frame, own, pa.table(frame), own.with_columns(pl.col("g").cast(pl.Categorical)), ordered, ordered.to_arrow()]
def fits():
    models = [logitkit.fit("y ~ x + g", data) for data in kinds]
    return [(model.terms, model.coef.round(9).tolist(), model.predict(frame).sum().round(6)) for model in models]
def in_child(work):
    if not os.fork():
        faulthandler.dump_traceback_later(60, exit=True)
        print(work(), flush=True)
        os._exit(0)
    os.wait()
expected = fits()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_every_kind_of_frame_and_refuses_a_file_by_name():
    script = f"""
def read():
    try:
        logitkit.fit("low ~ age", {str(BIRTHS)!r})
    except logitkit.errors.SettingError as error:
        return "spawn" in str(error)
read()
in_child(lambda: fits() == expected)
in_child(read)
"""
    assert run(FORKED + script) == ["True", "True"]
