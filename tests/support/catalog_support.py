"""What the tests over the whole catalogue share."""

import json
from pathlib import Path

import pytest
import torch

DATA = Path(__file__).parents[1] / "data"
REFERENCE = json.loads((DATA / "reference_values.json").read_text())
PUBLISHED = json.loads((DATA / "statements.json").read_text())
POINTS = {row["id"]: row["inputs"] for row in reversed(REFERENCE)}  # the first of each entry

EACH = pytest.mark.parametrize("id", PUBLISHED)
EACH_NUMERIC = pytest.mark.parametrize("id", sorted(POINTS))


def tensors(inputs):
    return {name: torch.tensor(value, dtype=torch.float64) for name, value in inputs.items()}
