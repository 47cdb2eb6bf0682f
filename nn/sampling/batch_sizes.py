"""How many examples a batch holds: what is fastest on a CPU, and on a GPU a fixed share of its memory.

The size of a batch decides which random numbers an example gets. So it follows from the device's total memory, never
from what happens to be free, and a seed repeats its result whatever else the device holds.
"""

from dataclasses import dataclass

import torch

from ..data.inputs import Inputs, count_rows, parts_of

# Of a GPU's memory, for each value of the largest activation. A float32 takes four, and several are alive at once.
_BYTES_FOR_A_VALUE = 128
_LEAST_VALUES = 2**11  # that a row counts as, for whatever the trial runs did not see
_MOST_VALUES, _MOST_ROWS = 2**30, 2**15  # some kernels index with 32 bits, or take 65,535 rows at most
_MOST_INPUTS = 2**26  # the host holds the inputs too, and each of a DataLoader's workers holds two batches


@dataclass(frozen=True)
class BatchLimits:
    """The most `values` in a batch's largest activation and its drawn weights, and the most `rows`."""

    values: int
    rows: int

    def on(self, device: torch.device) -> "BatchLimits":
        """These limits on a CPU. On a GPU they grow with its memory, so that it does not wait for Python."""
        if device.type == "cpu":
            return self
        # A power of two, as two cards of one model report slightly different totals.
        values = min(_MOST_VALUES, 2 ** ((total_memory(device) // _BYTES_FOR_A_VALUE).bit_length() - 1))
        return BatchLimits(values, min(_MOST_ROWS, values // _LEAST_VALUES))

    def count(self, values_per_row: int, inputs_per_row: int) -> int:
        """How many rows fit, or 1 if none does."""
        return max(1, min(self.rows, self.values // max(1, values_per_row), _MOST_INPUTS // max(1, inputs_per_row)))


def total_memory(device: torch.device) -> int:
    """In bytes. A Mac shares its memory with the host, so there it is the part that Metal grants."""
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    return int(torch.cuda.get_device_properties(device).total_memory)


def inputs_per_row(x: Inputs) -> int:
    return sum(part.numel() for part in parts_of(x)) // count_rows(x)
