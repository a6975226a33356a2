"""From disk, on a cluster and on a device, the answer is the one from memory."""

import errno
import os
import tempfile

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from support import command, problem, quietly

import logitkit
from logitkit import LogisticRegression
from logitkit.data.formula import summaries
from logitkit.errors import DataError, FileError, SettingError
from logitkit.matrix.sources.disk import SpillFile
from logitkit.solvers.objective import Objective

rng, N = np.random.default_rng(0), 9000
DATA = pd.DataFrame(
    {"x": rng.lognormal(size=N).round(3), "year": rng.integers(1990, 2020, N), "g": rng.choice(list("bcd"), N)}
)
DATA["y"] = np.where(np.log(DATA.x + 0.1) + (DATA.g == "c") + rng.logistic(size=N) > 0, "yes", "no")
DATA = DATA.assign(k=rng.choice(list("pqr"), N), w=rng.integers(0, 4, N), site=rng.integers(50, size=N)).sort_values(
    ["y", "k"]
)
DATA = DATA.assign(late=np.r_[np.zeros(N - 100), rng.normal(size=100).round(2)], none=np.nan).reset_index(drop=True)
DATA.loc[N - 50 :, "g"], DATA.loc[::97, "x"] = "a", np.nan
DATA.loc[N - 50 :: 2, "y"] = "no"
CASES = pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ .", {}),
        ("y ~ ns(x, 3) + poly(year, 2) * g", {"weights": "w", "cov": "hc3"}),
        ("y ~ scale(x) + g", {"sampling_weights": "w", "cluster": "site"}),
        ("k ~ x + C(year > 2005)", {"cov": "hc1"}),
        ("y ~ x + I(2 * x) + I(late > 9) + I((late > 1) & (y == 'yes'))", {}),
        ("k ~ x", {"order": list("pqr")}),
        ("y ~ x + g", {"method": "lasso"}),
    ],
)


def same(model, expected):
    assert (model.terms, model.n_obs, model.n_dropped, model.warnings) == (
        expected.terms,
        expected.n_obs,
        expected.n_dropped,
        expected.warnings,
    )
    np.testing.assert_allclose([model.coef, model.se], [expected.coef, expected.se], rtol=1e-6)
    assert model.loglik == pytest.approx(expected.loglik)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Parts in both formats. Nothing may be left in the temporary folder."""
    for k, rows in enumerate(np.split(np.arange(N), 3)):
        DATA.iloc[rows].to_csv(tmp_path / f"{k}.csv", index=False)
        DATA.iloc[rows].to_parquet(tmp_path / f"{k}.parquet", index=False)
    (tmp_path / "spill").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "spill"))
    monkeypatch.setattr(summaries, "_FEW", 50)
    yield tmp_path
    assert not list((tmp_path / "spill").iterdir())


@CASES
@pytest.mark.parametrize(("pattern", "memory"), [("*.csv", "100KB"), ("*.parquet", "100KB"), ("*.csv", None)])
def test_files(formula, options, pattern, memory, folder):
    with quietly():
        model = logitkit.fit(formula, folder / pattern, memory=memory, **options)
        same(model, logitkit.fit(formula, DATA, **options))
    assert ("Streamed" in model.summary()) == bool(memory)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:999]), r"2\.parquet"),
        (lambda path: DATA.drop(columns="x").to_parquet(path), r"no column 'x' in .*2\.parquet"),
        (lambda path: DATA.assign(x="high").to_parquet(path), r"'x' holds text in .*2\.parquet but numbers"),
    ],
)
def test_a_bad_part_is_named(damage, message, folder):
    damage(folder / "2.parquet")
    with pytest.raises((FileError, DataError), match=message):
        logitkit.fit("y ~ x", folder / "*.parquet", memory="100KB")


def test_a_full_disk_and_an_interrupt_leave_nothing(folder, monkeypatch):
    def fail(error):
        raise error

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Objective, "hessian", lambda *_: fail(KeyboardInterrupt))
        logitkit.fit("y ~ x", folder / "*.csv", memory="100KB")
    full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: fail(full))
    with pytest.raises(FileError, match=r"spill.*No space"):
        logitkit.fit("y ~ x", folder / "*.parquet", memory="100KB")


def test_spilled_objects_of_any_size_come_back_whole():
    rng = np.random.default_rng(0)
    items = [[rng.normal(size=size) for size in rng.choice([0, 1, 7, 512, 3000], 3)] for _ in range(40)]
    for item, handle in zip(items, list(map(SpillFile().add, items)), strict=True):
        assert list(map(list, handle.load())) == list(map(list, item))


def test_what_cannot_stream_says_so(folder):
    for attempt in (lambda fit: fit(strata="site"), lambda fit: fit(solver="sgd"), lambda fit: fit().influence()):
        with pytest.raises(SettingError, match=r"stream|memory"):
            attempt(lambda **options: logitkit.fit("y ~ x", folder / "*.csv", memory="100KB", **options))


def test_dask_without_a_client(folder):
    same(logitkit.fit("y ~ x + g", dd.from_pandas(DATA, 3)), logitkit.fit("y ~ x + g", DATA))


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
class TestCluster:
    @pytest.fixture(scope="class")
    @staticmethod
    def client():
        settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with quietly(), LocalCluster(**settings) as cluster, Client(cluster) as client:
            yield client

    @pytest.mark.parametrize("settings", [{"C": np.inf}, {"l1_ratio": 1.0, "C": 0.01}, {"class_weight": "balanced"}])
    @pytest.mark.parametrize("classes", [2, 3])
    def test_arrays(self, client, classes, settings):
        X, y = problem(5000)
        y, weight = (y + (np.arange(5000) % 3 == 0)) % classes, np.arange(5000) % 3 + 1
        chunked = da.from_array(X, (1300, 2))
        spread = LogisticRegression(tol=1e-8, **settings).fit(chunked, da.from_array(y, 999), weight)
        expected = LogisticRegression(tol=1e-8, **settings).fit(X, y, weight)
        np.testing.assert_allclose(
            [spread.model_.coef, spread.model_.se], [expected.model_.coef, expected.model_.se], rtol=1e-6
        )
        assert (spread.predict(chunked).compute() == expected.predict(X)).all()

    @pytest.mark.parametrize(("formula", "options"), CASES.args[1][:5])
    def test_frames(self, client, formula, options):
        with quietly():
            same(logitkit.fit(formula, dd.from_pandas(DATA, 4), **options), logitkit.fit(formula, DATA, **options))

    @pytest.mark.parametrize("order", [lambda y: np.arange(len(y)), np.argsort])
    def test_blocks_give_the_start(self, client, order):
        X, y = problem(40_000)
        spread = LogisticRegression().fit(da.from_array(X[order(y)], (10_000, 4)), y[order(y)])
        np.testing.assert_allclose(spread.coef_, LogisticRegression().fit(X, y).coef_, atol=1e-5)

    def test_the_command_line(self, client, folder):
        record = command(
            "fit", folder / "*.csv", "--formula", "y ~ x + g", "--scheduler", client.scheduler.address, "--json"
        ).json()
        np.testing.assert_allclose(record["se"], logitkit.fit("y ~ x + g", DATA).se, rtol=1e-6)

    def test_a_worker_dies_in_the_middle(self, client, monkeypatch):
        evaluate, calls = Objective.evaluate, []

        def deadly(self, x):
            calls.append(x)
            if len(calls) == 3:
                os.kill(next(iter(client.run(os.getpid).values())), 9)
            return evaluate(self, x)

        expected = logitkit.fit("y ~ x + g", DATA)
        monkeypatch.setattr(Objective, "evaluate", deadly)
        same(logitkit.fit("y ~ x + g", dd.from_pandas(DATA, 6)), expected)
        assert len(calls) > 3
