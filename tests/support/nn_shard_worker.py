"""One of the processes of test_nn_shards, started by torchrun. It writes what it saw to a JSON file."""

import dataclasses
import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from nn_models import Net, blobs, linear

from genbounds.derive import Refused
from genbounds.nn import Gaussian, estimate_risk
from genbounds.nn.estimation import risk
from genbounds.nn.runtime import processes as shards

N, SIGN = 101, [[-1.0, 0.0], [1.0, 0.0]]


def watched(model, n):
    """The label of an example is its number, and all inputs are the same, so the outputs show the noise."""
    seen, noise, draw_terms = [], [], risk.draw_terms

    def loss(outputs, labels):
        seen.extend(labels.tolist())
        noise.extend(outputs[:, 0].tolist())
        return labels.double() / n

    def forgetting(*arguments, **options):  # all but the last call, which is the final estimate
        seen.clear()
        noise.clear()
        return draw_terms(*arguments, **options)

    risk.draw_terms = forgetting
    result = estimate_risk(Gaussian(model, 1.0), (torch.ones(n, 2), torch.arange(n)), slack=0.1, loss=loss)
    risk.draw_terms = draw_terms
    return {"result": dataclasses.asdict(result), "seen": seen, "noise": noise}


def refusal(q, data, seed):
    try:
        estimate_risk(q, data, slack=0.1, seed=seed)
    except Refused as reason:
        return str(reason)


def main():
    dist.init_process_group("gloo")
    rank, q = dist.get_rank(), Gaussian(linear(SIGN), 0.7)
    own = Gaussian(linear(SIGN), 0.7 + rank)
    report = {
        "examples": watched(linear(SIGN), N),
        "blocks": watched(Net(lambda m, x: m.a(x.flip(0)).flip(0), a=linear(SIGN)), N),
        "one example": watched(linear(SIGN), 1),
        "mean": estimate_risk(q, blobs(N), slack=0.004, seed=0).mean,
        "posterior": refusal(own, blobs(N), 0),
        "data": refusal(q, blobs(N, seed=rank), 0),
        "arguments": refusal(q, blobs(N), rank),
        "alone": estimate_risk(q, blobs(N), slack=0.1, seed=0, sharded=False).mean if rank else None,
    }
    shards.broadcast_weights(own)
    report["shared"] = refusal(own, blobs(N), 0)
    Path(sys.argv[1], f"{rank}.json").write_text(json.dumps(report))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
