"""The exact minimum of a loss that is straight on both sides of 0, which IRLS only nears."""

import numpy as np

from losscli.core.inputs import Floats
from losscli.stats.linear import Regression

_FIRST_FREE_ROWS = 2000


def exact_step(problem: Regression, residuals: Floats, spread: float, q: float) -> Floats | None:
    """Return the step from a nearby fit to the q-th regression quantile, if one is found.

    This is the dual linear programme, with an unknown slope for each row. A row far from the
    fit keeps the slope of its side, so only the near ones are solved for. If no far row then
    changes sides, the answer is that of the whole problem; otherwise more rows are set free.
    """
    from scipy.optimize import linprog

    sizes = np.array([np.abs(term).mean() for term in problem.terms])
    nearest_first = np.argsort(np.abs(residuals))
    count = _FIRST_FREE_ROWS
    while True:
        free = nearest_first[:count]
        slopes = np.where(residuals < 0, -q, 1 - q)
        slopes[free] = 0
        found = linprog(
            -residuals[free] / spread,
            A_eq=problem.terms[:, free] / sizes[:, None],
            b_eq=-(problem.terms @ slopes) / sizes,
            bounds=(-q, 1 - q),
            options={"presolve": False, "dual_feasibility_tolerance": 1e-10},
        )
        if found.success:
            step: Floats = found.eqlin.marginals * spread / sizes
            if (slopes * (residuals + step @ problem.terms)).min() >= -1e-10 * spread:
                return step
        if count >= problem.rows:
            return None
        count *= 4
