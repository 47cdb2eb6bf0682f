"""A copy of any module that nothing done to the original can change, and that shares its large weights until then."""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.nn import DataParallel, Module, Parameter, TransformerEncoder
from torch.nn.parallel import DistributedDataParallel
from torch.overrides import TorchFunctionMode

_LEAST_SHARED = 2**16  # bytes


@torch.inference_mode(False)
@torch.no_grad()
def snapshot(model: Module, *, is_ours: bool = False) -> Module:
    """A copy in eval mode, without the wrappers that only say how to run it.

    On a GPU, memory is shared only with a model that `is_ours`. A write moves a shared tensor to a new address, which
    a CUDA graph that the user has captured would not follow.
    """
    model = unwrapped(model)
    _require_values(model)
    copier = _CopyOnWrite(is_ours)
    copies: dict[int, Any] = {
        id(weight): Parameter(copier.copy_of(weight), weight.requires_grad)
        for weight in model.parameters()
        if type(weight) is Parameter
    }
    try:
        with copier:
            for part in reversed(list(model.modules())):  # the innermost first
                if _is_compiled(part):
                    copies[id(part)] = copy.deepcopy(part._orig_mod, copies)
            copied = copy.deepcopy(model, copies)
    except (TypeError, RuntimeError) as error:
        raise TypeError(
            f"model must allow copy.deepcopy, so that it can be left untouched: {error}. Keep what cannot be copied "
            "outside the module, or give the module a __deepcopy__."
        ) from error
    for part in copied.modules():
        if isinstance(part, TransformerEncoder):
            # With nested tensors, padded positions give zeros under no_grad only: another function than was trained.
            part.use_nested_tensor = False
    with suppress(NotImplementedError):  # an exported program has no modes
        copied.eval()
    return copied


def unwrapped(model: Module) -> Module:
    """The module inside `torch.compile` and the data-parallel wrappers."""
    if not isinstance(model, Module):
        raise TypeError(f"model must be a torch.nn.Module, got {type(model).__name__}")
    if isinstance(model, DataParallel | DistributedDataParallel):
        return unwrapped(model.module)
    return unwrapped(model.get_submodule("_orig_mod")) if _is_compiled(model) else model


def copied_bytes(copied: Module, model: Module) -> int:
    """How much memory the parameters of a snapshot take beside those of its model."""
    address = torch._C._data_address  # type: ignore[attr-defined]  # data_ptr would end the sharing
    ours, theirs = (
        {address(x): x.nbytes for x in module.parameters() if type(x) is Parameter and x.layout == torch.strided}
        for module in (copied, model)
    )
    return sum(size for place, size in ours.items() if place not in theirs)


def _is_compiled(module: Module) -> bool:
    return "_orig_mod" in module._modules


def _require_values(model: Module) -> None:
    tensors = [*model.named_parameters(), *model.named_buffers()]
    if lazy := [name for name, tensor in tensors if torch.nn.parameter.is_lazy(tensor)]:
        raise ValueError(f"model has uninitialised parameters {lazy}; run it once on a dummy input first")
    if absent := [name for name, weight in model.named_parameters() if weight.is_meta]:
        raise ValueError(f"model has no values for {absent[:8]}, which are on the meta device; load them into memory")


class _CopyOnWrite(TorchFunctionMode):
    """While active, `deepcopy` copies tensors lazily. It also takes computed ones, such as a pruned layer's weight."""

    def __init__(self, is_ours: bool) -> None:
        super().__init__()
        self._is_ours = is_ours

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is Tensor.__deepcopy__ and type(args[0]) is Tensor and not vars(args[0]):
            return self.copy_of(args[0])
        return func(*args, **(kwargs or {}))

    def copy_of(self, tensor: Tensor) -> Tensor:
        # Torch fails to enlarge a shared tensor, as observers and caches do with their buffers.
        may_share = self._is_ours or (tensor.is_cpu and isinstance(tensor, Parameter))
        tensor = tensor.detach()
        if may_share and tensor.numel() * tensor.element_size() >= _LEAST_SHARED and _is_written_only_by_torch(tensor):
            with suppress(RuntimeError):  # torch shares only what its usual allocator made
                return torch._lazy_clone(tensor)
        return tensor.clone()


def _is_written_only_by_torch(tensor: Tensor) -> bool:
    """Torch sees no write through a numpy array, a mapped file or another process. The first two fix the size."""
    if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_nested:
        return False
    return tensor.untyped_storage().resizable() and not (tensor.is_cpu and tensor.is_shared())  # type: ignore[no-untyped-call]
