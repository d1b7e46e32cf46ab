"""Time `losscli fit` against pandas and statsmodels, from the file to the answer.

Run as `python tests/benchmarks/fit.py`. It fails unless both agree and losscli takes at most a
third of the time.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

ROWS, FEATURES, REPEATS, LIMIT = 1_000_000, 10, 3, 1 / 3

# Its stopping rule is set to about ours; the default one depends on the units.
REFERENCE = """
import json, sys
import pandas as pd
from statsmodels.robust.robust_linear_model import RLM
from statsmodels.tools import add_constant

frame = pd.read_csv(sys.argv[1])
fit = RLM(frame.pop("y"), add_constant(frame)).fit(conv="coefs", tol=1e-8)
pairs = zip(fit.params, fit.bse)
print(json.dumps({"coefficients": [{"estimate": b, "std_error": e} for b, e in pairs]}))
"""


def write_problem(path):
    random = np.random.default_rng(0)
    x = random.normal(size=(FEATURES, ROWS)).round(6)
    y = 1 + np.arange(1, FEATURES + 1) @ x + random.normal(size=ROWS)
    y += 30 * (random.random(ROWS) < 0.05)
    columns = {f"x{number}": column for number, column in enumerate(x, 1)}
    csv.write_csv(pa.table({**columns, "y": y.round(6)}), path)


def timed(arguments):
    start = time.perf_counter()
    output = subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.PIPE).stdout
    seconds = time.perf_counter() - start
    return seconds, [(c["estimate"], c["std_error"]) for c in json.loads(output)["coefficients"]]


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "problem.csv")
        write_problem(path)
        commands = (["-m", "losscli", "fit", path, "-f", "json"], ["-c", REFERENCE, path])
        runs = [[timed(command) for command in commands] for _ in range(REPEATS)]
    (ours, our_answer), (theirs, their_answer) = map(min, zip(*runs, strict=True))
    np.testing.assert_allclose(our_answer, their_answer, rtol=1e-6)
    print(f"huber on {ROWS:,} rows by {FEATURES} features, best of {REPEATS}")
    print(f"losscli               {ours:6.2f} s")
    print(f"pandas + statsmodels  {theirs:6.2f} s")
    print(f"ratio                 {ours / theirs:6.2f} (at most {LIMIT:.2f})")
    return ours / theirs > LIMIT


if __name__ == "__main__":
    sys.exit(main())
