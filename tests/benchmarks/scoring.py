"""Time `compute` beside hand-written queries that check nothing, and on awkward shapes of file.

Run as `python tests/benchmarks/scoring.py`, with the bench extra. It needs 3 GB of temporary space.
"""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import race

SQUARES = "((pl.col('pred') - pl.col('y')) ** 2)"


def polars_mse(frame, before=""):
    result = f"f.select({SQUARES}.mean()).collect(engine='streaming').item()"
    return f"import polars as pl; f = {frame}; {before}print({result})"


def duckdb(query, before=""):
    quiet = "duckdb.sql('set enable_progress_bar = false')"
    return f"import duckdb; {quiet}; {before}print(duckdb.sql({query!r}).fetchall()[0][0])"


def duckdb_mse(source, before=""):
    return duckdb(f"select avg((pred - y) * (pred - y)) from {source}", before)


def side_by_side(name):
    scans = f"[pl.scan_csv('{name}-p.csv'), pl.scan_csv('{name}-t.csv')]"
    return f"pl.concat({scans}, how='horizontal')", f"'{name}-p.csv' positional join '{name}-t.csv'"


def mse(arguments, frame, source):
    return f"-l mse {arguments}", polars_mse(frame), duckdb_mse(source)


def cross_entropy(name):
    polars = f"""import numpy as np, polars as pl
z, label = pl.read_csv('{name}-p.csv').to_numpy(), pl.read_csv('{name}-t.csv')['label'].to_numpy()
z -= z.max(axis=1)[:, None]
print(np.mean(np.log(np.exp(z).sum(axis=1)) - z[np.arange(len(z)), label]))"""
    rows = f"select list_value(*columns('column_.*')) z, label from {side_by_side(name)[1]}"
    query = f"select avg(ln(list_sum([exp(x) for x in z])) - z[label + 1]) from ({rows})"
    return f"-l cross-entropy {name}-p.csv {name}-t.csv", polars, duckdb(query)


def per_sample():
    frame, source = side_by_side("rows")
    table = f"{frame}.with_row_index('row', 1).with_columns(mse={SQUARES}).collect().lazy()"
    create = f"create table t as select row_number() over () as row, y, pred from {source}"
    copy = "copy (select row, y, (pred - y) * (pred - y) mse from t) to 'out.csv'"
    return (
        "-l mse rows-p.csv rows-t.csv --per-sample out.csv",
        polars_mse(table, "f.drop('pred').sink_csv('out.csv'); "),
        duckdb_mse("t", f"duckdb.sql({create!r}); duckdb.sql({copy!r}); "),
    )


PEERS = {
    "CSV, 10M rows": mse("csv-p.csv csv-t.csv", *side_by_side("csv")),
    "CSV, 1M rows of 10 logits": cross_entropy("logits"),
    "CSV, 20k rows of 1,000 logits": cross_entropy("wide"),
    "Parquet, 20M rows": mse("both.parquet", "pl.scan_parquet('both.parquet')", "'both.parquet'"),
    "JSON Lines, 5M rows": mse("both.jsonl", "pl.scan_ndjson('both.jsonl')", "'both.jsonl'"),
    "CSV, 5M shuffled ids": mse(
        "join-p.csv join-t.csv",
        "pl.scan_csv('join-p.csv').join(pl.scan_csv('join-t.csv'), on='id')",
        "'join-p.csv' join 'join-t.csv' using (id)",
    ),
    "CSV, 5M rows written out": per_sample(),
}
SHAPES = {  # a command, and what it is held against: another, or Python
    "Starting, on 3 rows": (
        "compute -l ce start-p.csv start-t.csv",
        "import pandas as pd, scipy.special as s, sklearn.metrics as m; "
        "m.log_loss(pd.read_csv('start-t.csv'), s.softmax(pd.read_csv('start-p.csv'), 1))",
    ),
    "JSON document, 1M records": (
        "compute -l mse both.json",
        "import pandas as pd; d = pd.read_json('both.json'); ((d.y - d.pred) ** 2).mean()",
    ),
    "20 rows of 250,000 logits": (
        "compute -l ce classes-p.npy classes-t.npy",
        "import numpy as n, scipy.special as s; "
        "s.log_softmax(n.load('classes-p.npy').astype(float), 1)",
    ),
    "200 shards of 1,000 rows": ("compute -l ce shards", "compute -l ce shards.csv"),
    "`--by`, 100k groups in 5M rows": (
        "compute -l mse groups.csv --by user",
        "compute -l mse groups.csv",
    ),
    "`compare`, 10M rows": (
        "compare -l mse csv-p.csv csv-b.csv csv-t.csv",
        "compute -l mse csv-p.csv csv-t.csv",
    ),
    "`--worst 20000`": ("compute -l mse worst.csv --worst 20000", "compute -l mse worst.csv"),
    "An id of 5 MiB": ("compute -l mse long-id.csv", "compute -l mse worst.csv"),
    "100 rows of 10,000 outputs": (
        "compute -l mse outputs-p.csv outputs-t.csv",
        "import pandas as pd; "
        "((pd.read_csv('outputs-p.csv') - pd.read_csv('outputs-t.csv')) ** 2).mean()",
    ),
}
HERE = Path(__file__).resolve().parent


def command(text):
    return ["-c", text] if text.startswith("import") else ["-m", "losscli", *text.split(), "-q"]


def shown(timing):
    return f"{timing.seconds:.2f} s, {timing.mib:.0f} MiB"


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, HERE / "files.py"], cwd=folder, check=True)
        print("| Workload | losscli | polars | DuckDB | Against the faster | Arrow alone |")
        for name, (arguments, *scripts) in PEERS.items():
            commands = map(command, [f"compute {arguments} -f value", *scripts])
            files = arguments.partition("--per-sample")[0].split()[2:]
            ours, *peers, floor = race([*commands, [HERE / "floor.py", *files]], folder)
            if not all(math.isclose(float(peer.output), float(ours.output)) for peer in peers):
                sys.exit(f"{name}: the values differ")
            ratio = ours.seconds / min(peer.seconds for peer in peers)
            cells = " | ".join(map(shown, (ours, *peers)))
            print(f"| {name} | {cells} | {ratio:.2f} | {floor.seconds:.2f} s |", flush=True)
        print("\n| Workload | losscli | Yardstick | Ratio |")
        for name, pair in SHAPES.items():
            ours, other = race(list(map(command, pair)), folder)
            ratio = ours.seconds / other.seconds
            print(f"| {name} | {shown(ours)} | {shown(other)} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
