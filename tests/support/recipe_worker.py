"""One of two processes under torchrun. It runs the manual's recipe as printed, and writes what came of it.

It then runs the recipe again in the same group, as on a machine with two GPUs and NCCL alone.
"""

import json
import re
import sys
import textwrap
from pathlib import Path
from unittest.mock import patch

import torch
import torch.distributed as dist
from stand_in import StandIn

PAGE = Path(__file__).parents[2] / "docs/devices.md"


def run_recipe():
    block = re.search(r"^    # torchrun .*\n(?:(?:    .*)?\n)+", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
    names = {"__name__": "__main__"}
    exec(textwrap.dedent(block[0]), names)
    certificate = names["certificate"]
    return {
        "value": certificate.value,
        "upper": names["estimate"].upper,
        "device": str(next(names["q"].parameters()).device),
    }


def as_nccl(collective, used):
    """The collective, which also notes where its tensor lies and which GPU is current."""

    def noting(*arguments, **options):
        used.add((str(arguments[-1].device), torch.cuda.current_device()))
        with torch._C.DisableTorchFunction():
            return collective(*arguments, **options)

    return noting


def main():
    with patch.object(dist, "destroy_process_group"):
        report = {"cpu": run_recipe()}
        used = set()
        nccl = {name: as_nccl(getattr(dist, name), used) for name in ("all_gather", "broadcast")}
        nccl |= {"init_process_group": lambda: None, "get_backend_config": lambda: "cuda:nccl"}
        with StandIn("cuda", count=2), patch.multiple(dist, **nccl):
            report |= {"cuda": run_recipe(), "used": sorted(used)}
    Path(sys.argv[1], f"{dist.get_rank()}.json").write_text(json.dumps(report))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
