"""Time `losscli fit` against pandas and statsmodels, from the file to the answer.

Run as `python tests/benchmarks/fit.py`. It fails unless both agree and losscli takes at most a
third of the time.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from timing import race

ROWS, FEATURES, LIMIT = 1_000_000, 10, 1 / 3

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


def answer(timing):
    return [(c["estimate"], c["std_error"]) for c in json.loads(timing.output)["coefficients"]]


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "problem.csv")
        write_problem(path)
        commands = (["-m", "losscli", "fit", path, "-f", "json"], ["-c", REFERENCE, path])
        ours, theirs = race(commands, folder, repeats=3)
    np.testing.assert_allclose(answer(ours), answer(theirs), rtol=1e-6)
    ratio = ours.seconds / theirs.seconds
    print(f"losscli {ours.seconds:.2f} s, statsmodels {theirs.seconds:.2f} s, ratio {ratio:.2f}")
    return ratio > LIMIT


if __name__ == "__main__":
    sys.exit(main())
