"""`ordered_map`, which shares its threads among the stages of a pipeline."""

import gc
import threading

from losscli.core.parallel import ordered_map


def test_results_come_in_order():
    assert list(ordered_map(abs, range(0, -100, -1))) == list(range(100))


def test_a_pool_that_is_being_collected_is_not_used_again():
    """A refusal leaves its stages as garbage. Python 3.15 ends their threads before it is freed."""
    found, done = [], threading.Event()

    class Abandoned:
        def __init__(self):
            self.cycle = self
            self.stage = ordered_map(lambda _: threading.current_thread(), range(100))
            self.worker = next(self.stage)

        def __del__(self):
            self.worker.join(timeout=10)
            found.extend(ordered_map(abs, [-1, -2]))
            done.set()

    def collect():
        Abandoned()
        gc.collect()

    threading.Thread(target=collect, daemon=True).start()
    assert done.wait(timeout=20)
    assert found == [1, 2]
