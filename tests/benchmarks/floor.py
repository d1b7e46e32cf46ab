"""Parse files with Arrow, a block a thread, and do nothing else: a floor for scoring them.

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
    """Types are inferred once, from the first rows, as inferring them for each block is slow."""
    import pyarrow as pa

    with path.open("rb") as file:
        first = pa.BufferReader(file.readline() + file.readline())
    whole = {"use_threads": False, "block_size": 2 * BLOCK_BYTES}
    if path.suffix == ".csv":
        from pyarrow.csv import ConvertOptions, ReadOptions, read_csv

        schema = read_csv(first).schema
        read = partial(
            read_csv,
            read_options=ReadOptions(column_names=schema.names, **whole),
            convert_options=ConvertOptions(column_types=schema),
        )
    else:
        from pyarrow.json import ParseOptions, ReadOptions, read_json

        types = ParseOptions(read_json(first).schema, unexpected_field_behavior="ignore")
        read = partial(read_json, read_options=ReadOptions(**whole), parse_options=types)

    def parse(start):
        with path.open("rb") as file:
            file.seek(start)
            file.readline()
            data = file.read(BLOCK_BYTES)
        read(pa.BufferReader(memoryview(data)[: data.rfind(b"\n") + 1]))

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
