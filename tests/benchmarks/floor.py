"""Parse files with Arrow, a block a thread, and do nothing else: the least that losscli could take.

Run as `python tests/benchmarks/floor.py FILE...`.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

BLOCK_BYTES = 4 << 20


def row_groups(path):
    import pyarrow.parquet as pq

    def parse(number):
        file = pq.ParquetFile(path, metadata=metadata, pre_buffer=False)
        file.read_row_group(number, use_threads=False)

    metadata = pq.read_metadata(path)
    return [partial(parse, number) for number in range(metadata.num_row_groups)]


def lines(path):
    import pyarrow as pa

    if path.suffix == ".csv":
        from pyarrow.csv import ReadOptions
        from pyarrow.csv import read_csv as read
    else:
        from pyarrow.json import ReadOptions
        from pyarrow.json import read_json as read

    def parse(start):
        with path.open("rb") as file:
            file.seek(start)
            file.readline()
            data = file.read(BLOCK_BYTES)
        data = memoryview(data)[: data.rfind(b"\n") + 1]
        read(pa.BufferReader(data), ReadOptions(use_threads=False, block_size=2 * BLOCK_BYTES))

    return [partial(parse, start) for start in range(0, path.stat().st_size, BLOCK_BYTES)]


def main():
    # As the command line tunes its process.
    os.environ.update(OPENBLAS_NUM_THREADS="1", ARROW_DEFAULT_MEMORY_POOL="system")
    bytes(16 << 20)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for path in map(Path, sys.argv[1:]):
            tasks = row_groups(path) if path.suffix == ".parquet" else lines(path)
            list(pool.map(lambda task: task(), tasks))


if __name__ == "__main__":
    main()
