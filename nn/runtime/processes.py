"""The processes of a torch.distributed group, among which an estimate is divided."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import Module

from ...derive import Refused
from .devices import choose_device
from .randomness import CPU
from .tensor_files import as_bytes


@dataclass(frozen=True)
class Shard:
    """One of `count` processes. The default is a process on its own."""

    rank: int = 0
    count: int = 1
    device: torch.device = CPU  # on which its backend exchanges tensors

    @classmethod
    def current(cls, device: torch.device) -> "Shard":
        if not (dist.is_available() and dist.is_initialized()):
            return cls()
        return cls(dist.get_rank(), dist.get_world_size(), _exchange_device(device))

    def part(self, n: int, unit: int) -> slice:
        """This process's share of n positions. Shares are disjoint, cover all, and start at multiples of `unit`."""
        units = -(-n // unit)
        start, stop = (min(n, unit * (units * rank // self.count)) for rank in (self.rank, self.rank + 1))
        return slice(start, stop)

    def gather(self, values: Tensor) -> Tensor:
        """A row from each process, on the CPU, and the same for all of them."""
        if self.count == 1:
            return values.cpu().unsqueeze(0)
        gathered = [torch.empty_like(values, device=self.device) for _ in range(self.count)]
        dist.all_gather(gathered, values.to(self.device))
        return torch.stack(gathered).cpu()

    def of_rank_zero(self, number: int) -> int:
        """The number that process 0 gives."""
        return int(self.gather(torch.tensor([number]))[0, 0])

    def require_same(self, **facts: str) -> None:
        digests = [list(hashlib.sha256(fact.encode()).digest()) for fact in facts.values()]
        gathered = self.gather(torch.tensor(digests))
        if names := [name for index, name in enumerate(facts) if (gathered[:, index] != gathered[0, index]).any()]:
            raise Refused(
                f"The {self.count} processes differ in their {' and '.join(names)}, so their terms are not parts of "
                "one estimate. Make the same call in each, with all the data: it is divided among them here."
            )


def _exchange_device(working: torch.device) -> torch.device:
    """Where the group's back end takes tensors: on the CPU if it can, and otherwise on this process's GPU."""
    # After a bare init_process_group(), get_backend() says "undefined". This reads as "cpu:gloo,cuda:nccl" does.
    backends = dist.get_backend_config()
    kinds = {pair.partition(":")[0] for pair in backends.split(",")}
    if "cpu" in kinds:
        return CPU
    if "cuda" in kinds:
        return working if working.type == "cuda" else choose_device("cuda")
    raise ValueError(
        f"the process group must exchange tensors on the CPU or on CUDA, but has only {backends}; start it with "
        'torch.distributed.init_process_group("gloo")'
    )


def broadcast_weights(module: Module) -> None:
    """Overwrite the module's weights and buffers with those of process 0."""
    tensors = _tensors(module)
    shard = Shard.current(tensors[0].device if tensors else CPU)
    if shard.count > 1:
        for tensor in tensors:
            sent = tensor.detach().to(shard.device).contiguous()
            dist.broadcast(sent, src=0)
            tensor.detach().copy_(sent)


def weights_fingerprint(module: Module) -> str:
    digest = hashlib.sha256()
    for tensor in _tensors(module):
        digest.update(as_bytes(tensor).data)
    return digest.hexdigest()


def _tensors(module: Module) -> Sequence[Tensor]:
    return [*module.parameters(), *module.buffers()]
