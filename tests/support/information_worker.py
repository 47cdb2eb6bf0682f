"""One of two processes under torchrun. Each writes what it trained and what it got."""

import json
import sys
from pathlib import Path

import torch.distributed as dist
from information_learners import Counted, blobs

from genbounds.derive import Refused
from genbounds.nn.information import estimate


def attempt(data, **options):
    learner = Counted()
    try:
        result = estimate(learner, data, 8, supersamples=1, trainings=7, **options)
    except Refused as reason:
        return str(reason)
    return {"seeds": learner.seeds, "predictions": result.predictions.tolist()}


def main():
    dist.init_process_group("gloo")
    rank, folder = dist.get_rank(), Path(sys.argv[1])
    report = {
        "fresh": attempt(blobs()),
        "resumed": attempt(blobs(), store=folder / "common"),
        "own disks": attempt(blobs(), store=folder / f"disk{rank}"),
        "data": attempt(blobs(seed=rank)),
        "arguments": attempt(blobs(), seed=rank),
    }
    (folder / f"{rank}.json").write_text(json.dumps(report))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
