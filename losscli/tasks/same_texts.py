"""Two models' likelihoods can be compared only on the same texts."""

from collections.abc import Callable

import numpy as np

from losscli.core import arrays
from losscli.core.arrays import pc
from losscli.core.errors import Fault, quoted
from losscli.tables.block import Block, Field


def require_same_texts(
    block: Block, own: Field, first: Field, text_of: Callable[[str], str] = str
) -> None:
    """Refuse the first row whose text is not the first model's. `text_of` finds it in a cell."""
    for row in np.flatnonzero(arrays.to_numpy(pc.not_equal(block[own], block[first]))).tolist():
        here, there = (text_of(arrays.text_at(block[each], row)) for each in (own, first))
        if here and there and here != there:
            raise Fault.UNPAIRED(
                f"the text is {quoted(here)} here, but {quoted(there)} in "
                f"{block.place(first, row)}.",
                "Score the models on the same texts.",
                block.place(own, row),
            )
