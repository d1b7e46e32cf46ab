"""Weighted least squares by QR. The normal equations would square the condition number."""

import math

import numpy as np

from losscli.core.inputs import Floats, Mask
from losscli.core.parallel import ordered_map
from losscli.core.records import record

# A tile stays in the cache, and below the size at which BLAS starts threads of its own.
_TILE_CELLS = 6144
_TILES_A_TASK = 64
_SAMPLED_ROWS = 1001
_DEPENDENT = 1e-12  # the smallest singular value of columns that have length 1
_NEARLY_DEPENDENT = 1e-4
_ROUNDING = 16 * float(np.finfo(float).eps)


class UndeterminedError(Exception):
    """The rows that carry weight leave the coefficients at `positions` open."""

    def __init__(self, positions: list[int]) -> None:
        super().__init__(positions)
        self.positions = positions


@record
class Solution:
    step: Floats  # to add to the coefficients
    change: float  # of the fitted values: their weighted root mean square
    triangle: Floats  # the R of the weighted terms


class Regression:
    """A target and its terms, a row of `terms` each. An intercept is the first term.

    With an intercept, everything is centred in place, so that a large offset costs no digits.
    Coefficients are those of the centred problem until `uncentred` converts them.
    """

    def __init__(self, terms: Floats, target: Floats, has_intercept: bool) -> None:
        self.terms, self.target, self.rows = terms, target, len(target)
        self._has_intercept = has_intercept
        stride = max(self.rows // _SAMPLED_ROWS, 1)
        self._sizes = np.array([_typical(term[::stride]) for term in terms])
        self._target_size = _typical(target[::stride])
        self._centres, self._target_centre = np.zeros(len(terms)), 0.0
        if has_intercept:
            self._centres[1:] = np.median(terms[1:, ::stride], axis=1)
            self._target_centre = float(np.median(target[::stride]))
            terms -= self._centres[:, None]
            target -= self._target_centre

    def predictions(self, coefficients: Floats) -> Floats:
        return coefficients @ self.terms + self._target_centre

    def residuals(self, coefficients: Floats) -> Floats:
        """Return fitted value less target, as a loss takes it."""
        residuals: Floats = np.einsum("j,ji->i", coefficients, self.terms)
        residuals -= self.target
        return residuals

    def rounding(self, coefficients: Floats) -> float:
        """Return the size below which a typical row's residual is only rounding."""
        return _ROUNDING * float(self._target_size + self._sizes @ np.abs(coefficients))

    def on_line(self, coefficients: Floats, slack: float = 1) -> Mask:
        """Find the rows whose residual is only rounding, which is more where a row is large."""
        noise = self.rounding(coefficients) + _ROUNDING * np.abs(self.target)
        return np.abs(self.residuals(coefficients)) <= slack * noise

    def solve(self, residuals: Floats, weights: Floats) -> Solution:
        """Find the step that best cancels `residuals`. A step also mends the last one's error."""
        factor = _weighted_triangle(self.terms, residuals, weights)
        triangle, projection = factor[:-1, :-1], factor[:-1, -1]
        self._require_independent(triangle)
        change = math.hypot(*projection) / math.sqrt(weights.sum())
        return Solution(np.linalg.solve(triangle, -projection).astype(float), change, triangle)

    def uncentred(self, coefficients: Floats, is_exact: bool = False) -> Floats:
        """Convert to the data's own origin. In an exact fit, what is only rounding becomes 0."""
        original = coefficients.copy()
        original[0] += self._target_centre - self._centres @ coefficients
        if is_exact:
            original[np.abs(original) * self._sizes <= self.rounding(coefficients)] = 0
        return original + 0.0

    def unit_errors(self, triangle: Floats) -> Floats:
        """Return the uncentred coefficients' standard errors, for residuals of variance 1."""
        inverse = np.linalg.inv(triangle)
        inverse[0] -= self._centres @ inverse
        errors: Floats = np.hypot.reduce(inverse, axis=1, initial=0)
        return errors

    def nearly_dependent(self, triangle: Floats) -> list[int]:
        """Find the features of which the other terms explain all but a tiny share."""
        first = int(self._has_intercept)
        lengths = np.hypot.reduce(triangle[first:], axis=0, initial=0)  # about their means
        inflation = self.unit_errors(triangle) * lengths
        return np.flatnonzero(inflation > 1 / _NEARLY_DEPENDENT).tolist()

    def _require_independent(self, triangle: Floats) -> None:
        # Judged before centring, as that is the size at which the values were rounded.
        original = triangle + np.outer(triangle[:, 0], self._centres)
        lengths = np.hypot.reduce(original, axis=0, initial=0)
        _, singular, directions = np.linalg.svd(original / np.where(lengths > 0, lengths, 1))
        null = directions[singular < _DEPENDENT]
        if len(null):
            raise UndeterminedError(np.flatnonzero(np.abs(null).max(axis=0) > 1e-7).tolist())


def _typical(values: Floats) -> float:
    """Return a size that neither outliers nor a majority of zeros can move."""
    sizes = np.sort(np.abs(values[values != 0]))
    return float(sizes[(len(sizes) - 1) // 2]) if len(sizes) else 0.0


def _weighted_triangle(terms: Floats, last: Floats, weights: Floats) -> Floats:
    """Return the R of the weighted terms and one more column. Tiles' Rs, stacked, have that R."""
    width = len(terms) + 1
    height = max(_TILE_CELLS // width, 8 * width)

    def reduce(start: int) -> Floats:
        rows = slice(start, start + height * _TILES_A_TASK)
        roots = np.sqrt(weights[rows])
        padded = np.zeros((width, -(-len(roots) // height) * height))
        np.multiply(terms[:, rows], roots, out=padded[:-1, : len(roots)])
        np.multiply(last[rows], roots, out=padded[-1, : len(roots)])
        # Rows of zeros are the pivots, as a wild outlier in that place would spoil the rest.
        tiles = np.pad(padded.reshape(width, -1, height), ((0, 0), (0, 0), (width, 0)))
        return _merged(np.asarray(np.linalg.qr(tiles.transpose(1, 2, 0), mode="r")))

    starts = range(0, len(last), height * _TILES_A_TASK)
    return _merged(np.array(list(ordered_map(reduce, starts))))


def _merged(triangles: Floats) -> Floats:
    """Return the R of a stack of Rs, eight at a time, so that each QR is as small as a tile."""
    while len(triangles) > 1:
        groups = (triangles[start : start + 8] for start in range(0, len(triangles), 8))
        triangles = np.array([np.linalg.qr(np.vstack([*group]), mode="r") for group in groups])
    merged: Floats = triangles[0]
    return merged
