"""Every way of scoring a row."""

import sqlite3
from contextlib import closing

import numpy as np
import onnxruntime

import logitkit


def in_sqlite(model, rows, event=None):
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("t", database)
        scores = database.execute(f"SELECT {model.to_sql(event)} FROM t").fetchall()
    return np.array(scores, float).ravel()


def in_onnx(model, rows):
    runner = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    kinds = {each.name: object if "string" in each.type else float for each in runner.get_inputs()}
    return runner.run(None, {name: rows[name].to_numpy(kind) for name, kind in kinds.items()})[0]


def by_every_route(model, rows, tmp_path):
    """The last class's probability."""
    model.save(tmp_path / "m.json")
    records = rows.to_dict("records")
    saved = logitkit.load(tmp_path / "m.json")
    routes = [model.predict(rows), saved.predict(rows), in_sqlite(model, rows, model.classes[-1]), in_onnx(model, rows)]
    routes.append([model.predict_one(row) for row in records])
    return [np.array(found, float).reshape(len(rows), -1)[:, -1] for found in routes]
