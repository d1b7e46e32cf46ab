"""Give each `k=auto` its number, from a first pass that keeps the residuals."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from losscli.core.errors import Fault, InputError
from losscli.core.inputs import Floats
from losscli.core.parallel import ordered_map
from losscli.losses.measure import Measure
from losscli.losses.numbers.numeric import MEstimator, is_automatic
from losscli.scoring.batch import make_batch
from losscli.scoring.job import Job
from losscli.scoring.tally import Tally
from losscli.tables.block import Block


@np.errstate(all="ignore")
def with_thresholds(job: Job, blocks: Iterable[tuple[int, Block]]) -> list[Measure]:
    """Return the measures with their k: the reference model's, or else the least of all models'."""
    residuals = _residuals(job, blocks)
    if not any(each.any() for each in residuals):
        return list(job.measures)
    reference = job.request.reference
    lenders = residuals if reference is None else [residuals[reference]]
    return [
        replace(each, loss=_with_least_k(each.loss, lenders))
        if isinstance(each.loss, MEstimator) and is_automatic(each.loss)
        else each
        for each in job.measures
    ]


def _residuals(job: Job, blocks: Iterable[tuple[int, Block]]) -> list[Floats]:
    """Return each model's residuals, less those without weight."""
    number = next(i for i, measure in enumerate(job.measures) if is_automatic(measure.loss))
    keys = [(model, number) for model in range(len(job.request.models))]

    @np.errstate(all="ignore")
    def residuals_of(numbered: tuple[int, Block]) -> list[Floats]:
        batch = make_batch(job.plan, *numbered, Tally())
        if batch is None:
            return []
        found = []
        for key in keys:
            own = np.concatenate([x.predictions - x.targets for _, x, _ in batch.chunks(key)])
            weights = batch.position_weights(key)
            found.append((own if weights is None else own[weights > 0]).ravel())
        return found

    kept = [bytearray() for _ in keys]  # these grow in place, where a list would be copied
    for parts in ordered_map(residuals_of, blocks):
        for own, part in zip(kept, parts, strict=False):
            own += part.data
    return list(map(np.frombuffer, kept))


def _with_least_k(loss: MEstimator, lenders: Sequence[Floats]) -> MEstimator:
    """Return the loss with the least k above 0 that any of these residuals give."""
    imperfect = [each for each in lenders if each.any()]
    if not imperfect:
        raise Fault.BAD_LOSS(
            f"{loss.name} cannot choose k, as the model that it is taken from is perfect.",
            f"Give k in the residuals' units, as in {loss.name}:k=1.",
        )
    found = []
    for residuals in imperfect:
        with suppress(InputError):
            found.append(loss.resolved(residuals))
    return min(found, key=lambda each: float(each.k)) if found else loss.resolved(imperfect[0])
