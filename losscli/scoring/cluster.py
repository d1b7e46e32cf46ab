"""Fold shards on a Dask cluster, one task a shard."""

import asyncio
import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from losscli.core import progress
from losscli.core.errors import Fault, InputError, Place, counted, needs_extra
from losscli.core.hashing import NO_HASHES, repeated
from losscli.losses import plugins
from losscli.losses.numbers.numeric import is_automatic
from losscli.scoring.accumulators import Kept
from losscli.scoring.fold import SHARD_STRIDE, Summary, combined, fold
from losscli.scoring.job import Job
from losscli.scoring.scored import Scored
from losscli.tables.shards import Shards
from losscli.tables.table import Table

CONNECT_SECONDS = 5
WORKER_SECONDS = 30


def fold_on_cluster(
    job: Job, keep: Callable[[Scored], Kept], address: str
) -> tuple[Summary[Kept], list[int]]:
    """Also return the rows before each shard, which it could not count itself."""
    count = _shard_count(job, job.tables)
    with needs_extra("dask", "--scheduler"):
        import cloudpickle
        import distributed

    # Workers have losscli, but not the user's plug-in files.
    for module in plugins.loaded_files():
        cloudpickle.register_pickle_by_value(module)
    payload = cloudpickle.dumps((job, keep))
    starts, absent = [0], []

    def results(tasks: list[Any]) -> Iterator[Summary[Kept]]:
        while tasks:
            part = tasks.pop(0).result()
            if isinstance(part, InputError):
                raise part
            if len(starts) > 1 and part.pairing.summaries.doubted:
                raise _may_be_summary(part.pairing.summaries.doubted[0])
            absent.append(np.unique(np.concatenate([NO_HASHES, *part.pairing.absent])))
            starts.append(starts[-1] + part.tally.rows_read + part.pairing.filtered)
            progress.advance(starts[-1], 1 - len(tasks) / count)
            yield part

    try:
        _require_answer(address)
        with (
            distributed.utils.silence_logging_cmgr(logging.CRITICAL),  # we report a failure, once
            closing(
                distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            ) as client,
        ):
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
            shared = client.submit(bytes, payload, pure=False)
            tasks = [client.submit(_fold_shard, shared, i, pure=False) for i in range(count)]
            total = combined(results(tasks))
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        ImportError,
        distributed.KilledWorker,
        distributed.CancelledError,
    ) as error:
        cause = str(error).partition("\n")[0] or "no answer"
        raise Fault.CLUSTER_FAILED(
            f"the cluster at {address} failed: {cause}",
            "Check that the scheduler answers there, and has workers with losscli installed.",
        ) from error
    if len(repeated(absent)):
        raise Fault.UNPAIRED(
            "some ids have their partner in another shard, which a cluster cannot pair.",
            "Run without --scheduler, or save the same ids in the same shard of each input.",
        )
    return total, starts


def _may_be_summary(place: Place) -> InputError:
    return Fault.MALFORMED(
        "this row may be a summary of earlier shards, which a cluster cannot check.",
        "Delete it if it is one, or run without --scheduler.",
        place,
    )


def _require_answer(address: str) -> None:
    """A client waits for ever on a port that accepts a connection and then says nothing."""
    from distributed import Security, rpc

    credentials = Security().get_connection_args("client")  # from Dask's own configuration

    async def ask() -> None:
        async with rpc(address, connection_args=credentials) as scheduler:
            await asyncio.wait_for(scheduler.identity(), CONNECT_SECONDS)

    # In a thread of its own, as a notebook's already runs an event loop.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, ask()).result()


def _shard_count(job: Job, tables: Sequence[Table]) -> int:
    shards = [table for table in tables if isinstance(table, Shards)]
    if len(shards) < len(tables):
        raise Fault.BAD_OPTION(
            "--scheduler scores shards, so every input must be a folder or a quoted glob.",
            "A single file is scored fastest without a cluster.",
        )
    if len({len(table.shards) for table in shards}) > 1:
        counts = " and ".join(
            f"{t.head.file} has {counted(len(t.shards), 'shard')}" for t in shards
        )
        raise Fault.BAD_OPTION(f"--scheduler pairs shards in name order, but {counts}.")
    for measure in job.measures:
        if is_automatic(measure.loss):
            raise Fault.BAD_OPTION(
                f"{measure.label} with k=auto needs every residual in one place, unlike a cluster.",
                f"Give k, as in {measure.loss.name}:k=1, or run without --scheduler.",
            )
    for grouping in (each for each in job.plan.groupings if each.unresolved):
        raise Fault.BAD_OPTION(
            f"{grouping.option} needs every value in one place, unlike a cluster.",
            "Give the edges, as in age:18,40,65, or run without --scheduler.",
        )
    return len(shards[0].shards)


def _fold_shard(payload: bytes, position: int) -> Summary[Any] | InputError:
    """Bad input is returned, not raised: it is no failure of the worker, to be logged."""
    job, keep = pickle.loads(payload)
    tables = [table.only(position) for table in job.tables]
    try:
        return fold(replace(job, tables=tables), keep, first_row=position * SHARD_STRIDE + 1)
    except InputError as error:
        if len(tables) > 1 and error.place and error.place.line is None:
            rule = "On a cluster, each shard must pair with the other shard in the same place."
            error.hint = f"{error.hint} {rule}".strip()
        return error
