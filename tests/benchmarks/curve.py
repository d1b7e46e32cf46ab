"""Time `losscli curve` on a million-step log against reading it with pandas, as whole processes.

Run: python tests/benchmarks/curve.py. It fails if losscli takes over twice as long.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import race

STEPS = 1_000_000
LIMIT = 2


def write_log(path, validate_every):
    rng = np.random.default_rng(0)
    step = np.arange(STEPS)
    trend = 0.3 + 2 * np.exp(-3 * step / STEPS)
    loss, validation = trend * rng.lognormal(0, 0.1, (2, STEPS))
    validation[step % validate_every > 0] = np.nan
    pd.DataFrame({"step": step, "loss": loss, "val_loss": validation}).to_csv(path, index=False)


def main():
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "log.csv"))
        for validate_every in (1, 1000):
            write_log(path, validate_every)
            read = f"import pandas; pandas.read_csv({path!r})"
            commands = (["-m", "losscli", "curve", path], ["-c", read])
            ours, theirs = (timing.seconds for timing in race(commands, folder))
            ratios.append(ours / theirs)
            print(
                f"validation every {validate_every:>4} steps: losscli {ours:.2f} s, "
                f"pandas {theirs:.2f} s, ratio {ratios[-1]:.2f}"
            )
    return max(ratios) > LIMIT


if __name__ == "__main__":
    sys.exit(main())
