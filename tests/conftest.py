import gc
import os
from contextlib import nullcontext

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core
    os.environ.setdefault("OMP_NUM_THREADS", "1")

gc.set_threshold(50_000)  # sympy makes many small objects, and few cycles


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests live to the end, so no collection need visit them


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Without a CUDA device, a test marked `gpu` is skipped, but `pytest -m gpu` runs it on the stand-in."""
    if not item.get_closest_marker("gpu"):
        return (yield)
    import torch
    from stand_in import StandIn

    if not torch.cuda.is_available() and item.config.getoption("markexpr") != "gpu":
        pytest.skip("needs a CUDA device")
    with nullcontext() if torch.cuda.is_available() else StandIn("cuda"):
        return (yield)
