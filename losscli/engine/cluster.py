"""Fold shards on a Dask cluster, one task a shard."""

import asyncio
import pickle
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from losscli.core import progress
from losscli.core.errors import InputError, counted, needs_extra
from losscli.engine.fold import fold
from losscli.engine.job import Job
from losscli.engine.summary import Summary
from losscli.losses import plugins
from losscli.losses.numeric import is_automatic
from losscli.sources.shards import Shards
from losscli.sources.table import Table

CONNECT_SECONDS = 5
WORKER_SECONDS = 30


def fold_on_cluster(job: Job, tables: Sequence[Table], address: str) -> Summary:
    shards = _as_shards(job, tables)
    with needs_extra("dask", "--scheduler"):
        import cloudpickle
        import distributed

    # Workers have losscli, but not the user's plug-in files.
    for module in plugins.loaded_files():
        cloudpickle.register_pickle_by_value(module)
    # One pickle, as the plan refers to the tables' own columns.
    payload = cloudpickle.dumps((job, shards))
    count = len(shards[0].shards)
    try:
        _require_answer(address)
        with closing(
            distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        ) as client:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
            shared = client.submit(bytes, payload, pure=False)
            tasks = [client.submit(_fold_shard, shared, i, pure=False) for i in range(count)]
            return _merged(job, (tasks.pop(0).result() for _ in range(count)), count)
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
        raise InputError(
            f"the cluster at {address} failed: {cause}",
            "Check that the scheduler answers there, and has workers with losscli installed.",
        ) from error


def _require_answer(address: str) -> None:
    """A client waits for ever on a port that accepts a connection and then says nothing."""
    from distributed import rpc

    async def ask() -> None:
        async with rpc(address) as scheduler:
            await asyncio.wait_for(scheduler.identity(), CONNECT_SECONDS)

    # In a thread of its own, as a notebook's already runs an event loop.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, ask()).result()


def _merged(job: Job, parts: Iterable[Summary | InputError], count: int) -> Summary:
    total = Summary()
    for done, part in enumerate(parts, 1):
        if isinstance(part, InputError):
            raise part
        total = Summary.merge(job, [total, part.shifted(total.rows_read)])
        progress.advance(total.rows_read, done / count)
    return total


def _as_shards(job: Job, tables: Sequence[Table]) -> list[Shards]:
    shards = [table for table in tables if isinstance(table, Shards)]
    if len(shards) < len(tables):
        raise InputError(
            "--scheduler scores shards, so every input must be a folder or a quoted glob.",
            "A single file is scored fastest without a cluster.",
        )
    if len({len(table.shards) for table in shards}) > 1:
        counts = " and ".join(
            f"{t.head.file} has {counted(len(t.shards), 'shard')}" for t in shards
        )
        raise InputError(f"--scheduler pairs shards in name order, but {counts}.")
    for measure in job.measures:
        if is_automatic(measure.loss):
            raise InputError(
                f"{measure.label} with k=auto needs every residual in one place, unlike a cluster.",
                f"Give k, as in {measure.loss.name}:k=1, or run without --scheduler.",
            )
    return shards


def _fold_shard(payload: bytes, position: int) -> Summary | InputError:
    """Bad input is returned, not raised: it is no failure of the worker, to be logged."""
    job, tables = pickle.loads(payload)
    try:
        return fold(job, [table.only(position) for table in tables])
    except InputError as error:
        hint = error.hint
        if len(tables) > 1 and error.place and error.place.line is None:
            hint += " On a cluster, each shard must pair with the other shard in the same place."
        return InputError(error.problem, hint.strip(), error.place)
