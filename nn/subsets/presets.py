"""The studies of `genbounds subsets`, on the public data sets."""

import os
from collections.abc import Sequence
from typing import Any

from .. import datasets
from ..runtime.devices import choose_device
from .experiment import STEPS, study
from .networks import LENET5_SHATTERS, lenet5, mlp, mlp_shatters
from .results import Study

__all__ = ["NETWORKS", "require_preset", "study_dataset"]

NETWORKS = {"mlp": "600-600 network", "lenet5": "LeNet-5"}
AXES = ("time", "size", "labels")

_USED = 50_000  # the defaults of `study` were chosen on the 10,000 training images that follow these
_SWEEP_STEPS = 400
_SIZE_DIVISORS = (25, 10, 4, 1)
_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)


def study_dataset(
    dataset: str,
    network: str,
    over: str,
    *,
    data_dir: str | os.PathLike[str] | None = None,
    steps: Sequence[int] | None = None,
    n: Sequence[int] | None = None,
    random_labels: Sequence[float] | None = None,
    seed: int = 0,
    device: str | None = None,
    **options: Any,
) -> Study:
    """`over` only sets the defaults of `steps`, `n` and `random_labels`."""
    require_preset(dataset, network, over)
    place = choose_device(device)  # a mistake shows before the download
    (x, y), _ = datasets.load(dataset, data_dir=data_dir, progress=True)
    x, y = x[:_USED], y[:_USED]
    pixels = x[0].numel()
    return study(
        mlp(pixels, seed=seed) if network == "mlp" else lenet5(seed=seed),
        (x, y),
        steps=steps or (STEPS if over == "time" else _SWEEP_STEPS),
        n=n or ([len(y) // 2 // divisor for divisor in _SIZE_DIVISORS] if over == "size" else None),
        random_labels=random_labels or (_SHARES if over == "labels" else 0.0),
        vc_dim=mlp_shatters(pixels) if network == "mlp" else LENET5_SHATTERS,
        seed=seed,
        device=place,
        progress=True,
        **options,
    )


def require_preset(dataset: str, network: str, over: str) -> None:
    if network not in NETWORKS:
        raise ValueError(f"the network must be one of {', '.join(NETWORKS)}, got {network!r}")
    if over not in AXES:
        raise ValueError(f"a study must be over one of {', '.join(AXES)}, got {over!r}")
    if datasets.require_name(dataset) == "digits" and network == "lenet5":
        raise ValueError("lenet5 needs images of 28 × 28 pixels, and the digits have 8 × 8; use mlp")
