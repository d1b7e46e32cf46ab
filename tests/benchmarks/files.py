"""Write the seeded files of the scoring benchmark into the current folder."""

from pathlib import Path

import numpy as np
import polars as pl

random = np.random.default_rng(1)


def regression(rows):
    y = random.uniform(50, 150, rows)
    return pl.DataFrame({"y": y, "pred": y + random.laplace(size=rows)})


def split(name, predictions, targets):
    predictions.write_csv(f"{name}-p.csv")
    targets.write_csv(f"{name}-t.csv")


table = regression(10_000_000)
split("csv", table.select("pred"), table.select("y"))
table.select(pl.col("pred") + 0.01).write_csv("csv-b.csv")
table = regression(5_000_000)
split("rows", table.select("pred"), table.select("y"))
table.write_ndjson("both.jsonl")
table.with_columns(user=random.integers(100_000, size=len(table))).write_csv("groups.csv")
table = table.with_columns(id=pl.format("scan-{}.png", pl.int_range(len(table))))
split("join", table.select("id", "pred"), table.select("id", "y")[random.permutation(len(table))])
regression(20_000_000).write_parquet("both.parquet")
for name, rows, classes in (("logits", 1_000_000, 10), ("wide", 20_000, 1000)):
    logits = pl.from_numpy(3 * random.standard_normal((rows, classes), np.float32), orient="row")
    split(name, logits, pl.DataFrame({"label": random.integers(classes, size=rows)}))
split("start", logits[:3, :3], pl.DataFrame({"label": [0, 1, 2]}))
regression(1_000_000).write_json("both.json")
regression(20_000).write_csv("worst.csv")
regression(2).with_columns(id=pl.Series(["x" * (5 << 20), "y"])).write_csv("long-id.csv")
split("outputs", *(pl.from_numpy(random.normal(size=(100, 10_000)).round(4)) for _ in "pt"))
np.save("classes-p.npy", random.standard_normal((20, 250_000), np.float32))
np.save("classes-t.npy", random.integers(250_000, size=20))
table = pl.from_numpy(random.normal(size=(200_000, 100)).round(4))
table = table.with_columns(label=random.integers(100, size=len(table)))
table.write_csv("shards.csv")
Path("shards").mkdir()
for number, shard in enumerate(table.iter_slices(1000)):
    shard.write_csv(f"shards/{number:03}.csv")
