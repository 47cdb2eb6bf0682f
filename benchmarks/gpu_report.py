"""Run the GPU tests, time each kind of work on the CPU and on the GPU, and print a table for docs/devices.md.

    make gpu-report

The table goes to standard output, and all else to standard error. Times are wall times, the least of a few runs after
one to warm up, and each waits until the GPU has finished. The exit status is 0 only if there is a CUDA device, no test
fails, and the two devices agree on every result.
"""

import copy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import torch
from estimate_risk import STD, cnn, mlp
from torch.nn import Module

from genbounds import nn
from genbounds.numeric import kl_up

TESTS = Path(__file__).parents[1] / "tests"
EXAMPLES, POINTS, SLACK, STEPS, BATCH, REPEATS = 10_000, 10**6, 0.005, 20, 250, 2


@dataclass(frozen=True)
class Work:
    """`prepare(device)` gives the call to time. Its results on two devices may differ by `tolerance`."""

    title: str
    prepare: Callable[[str], Callable[[], float]]
    tolerance: float


def workloads() -> Iterator[Work]:
    torch.manual_seed(0)
    x, y = torch.randn(EXAMPLES, 1, 28, 28), torch.randint(10, (EXAMPLES,))
    dense, losses = mlp(), torch.rand(POINTS, dtype=torch.float64)

    def gaussian(model: Module, device: str, std: float = STD) -> nn.Gaussian:
        return nn.Gaussian(model, std).to(device)

    def estimate(model: Module) -> Callable[[str], Callable[[], float]]:
        def prepare(device: str) -> Callable[[], float]:
            q = gaussian(model, device)
            return lambda: nn.estimate_risk(q, (x, y), slack=SLACK, seed=0).mean

        return prepare

    def divergence(device: str) -> Callable[[], float]:
        q, p = gaussian(dense, device), gaussian(dense, device, 2 * STD)
        return lambda: nn.kl(q, p).item()

    def steps(device: str) -> Callable[[], float]:
        p = gaussian(dense, device)
        objective = nn.Objective("pac_bayes_kl", copy.deepcopy(p), p, n=EXAMPLES)
        batch = x[:BATCH].to(device), y[:BATCH].to(device)

        def run() -> float:
            for _ in range(STEPS):
                objective.zero_grad()
                value = objective(*batch)
                value.backward()
            return value.item()

        return run

    def certificate(device: str) -> Callable[[], float]:
        return lambda: nn.certify(dense, (x, y), epochs=1, slack=SLACK, device=device, progress=False).value

    def inverse(device: str) -> Callable[[], float]:
        points = losses.to(device)
        return lambda: kl_up(points, 0.01).mean().item()

    # The devices draw other random numbers, so only the first two results are the same up to rounding.
    yield Work("`kl`, 784-600-600-600-10", divergence, 1e-3)
    yield Work(f"`kl_up` on {POINTS:,} points", inverse, 1e-9)
    yield Work(f"`estimate_risk`, 784-600-600-600-10, slack {SLACK}", estimate(dense), 3 * SLACK)
    yield Work(f"`estimate_risk`, a CNN, slack {SLACK}", estimate(cnn()), 3 * SLACK)
    yield Work(f"{STEPS} steps of `Objective`, batches of {BATCH}", steps, 0.05)
    yield Work(f"`certify`, one epoch, {EXAMPLES:,} examples", certificate, 0.05)


def measure(work: Work, device: str) -> tuple[float, float]:
    """The time in seconds, and the result."""
    run, times = work.prepare(device), []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        result = run()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return min(times[1:]), result


def run_tests(folder: Path) -> tuple[str, bool]:
    """A sentence on the tests marked `gpu`, and whether they ran and none failed."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "tests.xml")
        command = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", f"--junitxml={report}", str(folder)]
        done = subprocess.run(command, capture_output=True, text=True)
        print(done.stdout, done.stderr, file=sys.stderr)
        if not report.exists():
            return "The GPU tests could not be started.", False
        counts = ElementTree.parse(report).getroot()[0].attrib
    failed, skipped = int(counts["failures"]) + int(counts["errors"]), int(counts["skipped"])
    passed = int(counts["tests"]) - failed - skipped
    return f"GPU tests: {passed} passed, {failed} failed, {skipped} skipped.", done.returncode == 0


def main() -> int:
    if not torch.cuda.is_available():
        print(
            f"There is no CUDA device for torch {torch.__version__}, so nothing was tested or timed.", file=sys.stderr
        )
        return 1
    sentence, is_sound = run_tests(TESTS)
    print(
        f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {torch.get_num_threads()} CPU threads. {sentence}"
    )
    print("\n| Work | CPU | GPU | Times faster | Result on the CPU | On the GPU | Agree |\n" + "|---" * 7 + "|")
    for work in workloads():
        (cpu_time, expected), (gpu_time, result) = measure(work, "cpu"), measure(work, "cuda")
        agrees = abs(result - expected) <= work.tolerance
        cells = (
            f"{cpu_time:.3g} s",
            f"{gpu_time:.3g} s",
            f"{cpu_time / gpu_time:.1f}",
            f"{expected:.6g}",
            f"{result:.6g}",
        )
        print(f"| {work.title} | {' | '.join(cells)} | {'yes' if agrees else '**no**'} |", flush=True)
        is_sound &= agrees
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
