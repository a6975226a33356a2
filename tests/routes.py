"""Every way of scoring a row."""

import sqlite3
from contextlib import closing

import numpy as np
import onnxruntime

import logitkit


def by_every_route(model, rows, tmp_path):
    """The last class's probability."""
    model.save(tmp_path / "m.json")
    records = rows.to_dict("records")
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("t", database)
        in_sql = database.execute(f"SELECT {model.to_sql(model.classes[-1])} FROM t").fetchall()
    runner = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    feed = {
        each.name: rows[each.name].to_numpy(object if "string" in each.type else float) for each in runner.get_inputs()
    }
    routes = [model.predict(rows), logitkit.load(tmp_path / "m.json").predict(rows), in_sql, runner.run(None, feed)[0]]
    routes.append([model.predict_one(row) for row in records])
    return [np.array(found, float).reshape(len(rows), -1)[:, -1] for found in routes]
