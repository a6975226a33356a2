"""One row, a file of rows, and the report."""

import pickle
from functools import partial

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import logitkit
from benchmarks import workloads
from benchmarks.race import Race, seconds
from benchmarks.tables import LOGITKIT, SCRATCH, python, tall_file


def one_row(seed: int, scale: float) -> Race:
    X, y = workloads.categorical(5000, (3, 5, 8, 12, 30), 15, seed)
    encoder = make_column_transformer((OneHotEncoder(), list(X.columns[15:])), remainder="passthrough")
    model, peer, row = (
        logitkit.fit("y ~ .", X.assign(y=y)),
        make_pipeline(encoder, LogisticRegression()).fit(X, y),
        X[:1].to_dict("records")[0],
    )
    return Race(
        partial(model.predict_one, row),
        {"scikit-learn pipeline": [lambda: peer.predict_proba(pd.DataFrame([row]))]},
        1000,
    )


def scoring(seed: int, scale: float) -> Race:
    path = tall_file(seed, scale, 20)
    head, ours, theirs = pd.read_csv(path, nrows=5000), path.with_name("m.json"), path.with_name("m.pickle")
    logitkit.fit("y ~ .", head).save(ours)
    theirs.write_bytes(pickle.dumps(LogisticRegression().fit(head.drop(columns="y"), head.y)))
    script = (
        "import pandas; model, X = pandas.read_pickle(sys.argv[1]), pandas.read_csv(sys.argv[2]);"
        "p = model.predict_proba(X.drop(columns='y'))[:, 1]; X.assign(probability=p, predicted=p > "
        "0.5).to_csv(sys.argv[3], index=False)"
    )
    out = path.with_name("scored.csv")
    peers = {"pandas, scikit-learn": [python(script, theirs, path, out)]}
    return Race(python(LOGITKIT, "predict", ours, path, "-o", out), peers, 3, data_bytes=path.stat().st_size)


def report() -> str:
    X, y = workloads.categorical(100_000, (3, 5, 8, 12, 30), 15)
    write = partial(logitkit.fit("y ~ .", X.assign(y=y)).report, f"{SCRATCH.name}/report.html")
    return f"A report on 100,000 rows of 20 variables: {min(seconds(write), seconds(write)):.1f} s (target 5 s)."


JOBS = {"predict_one": one_row, "scoring": scoring}
