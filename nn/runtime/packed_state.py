"""The state of a module that is no ordinary parameter or buffer: quantised weights, and what TorchScript holds."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.jit import ScriptModule
from torch.nn import Module


def is_packed(value: object) -> bool:
    """Whether it holds numbers in a form of its own, which can be read but not written back."""
    if isinstance(value, Tensor):
        return value.is_quantized or hasattr(value, "__tensor_flatten__")
    return isinstance(value, torch.ScriptObject) and value._has_method("__getstate__")  # type: ignore[attr-defined]


def unpacked(value: Any) -> dict[str, Any]:
    """The parts of a packed value."""
    if not isinstance(value, Tensor):
        return {"state": value.__getstate__()[0]}
    if not value.is_quantized:
        return {name: getattr(value, name) for name in value.__tensor_flatten__()[0]}  # type: ignore[attr-defined]
    if value.qscheme() == torch.per_tensor_affine:
        return {"levels": value.int_repr(), "scale": value.q_scale(), "zero": value.q_zero_point()}
    scales, zeros = value.q_per_channel_scales(), value.q_per_channel_zero_points()
    return {"levels": value.int_repr(), "scale": scales, "zero": zeros}


def scripted_state(module: ScriptModule) -> dict[str, Any]:
    """The attributes of one scripted module, and the constants of its code, where a frozen one has its weights."""
    state = dict(torch._C._jit_debug_module_iterators(module._c)["named_attributes"])  # type: ignore[attr-defined]
    if module._c._has_method("forward"):
        state |= module.code_with_constants[1].const_mapping
    return {name: value for name, value in state.items() if name not in module._modules and name != "training"}


def packed_tensors(model: Module) -> dict[str, Tensor]:
    """The model's packed numbers and scripted constants, as ordinary tensors by name. Most models have none."""
    found: dict[str, Tensor] = {}
    for prefix, module in model.named_modules():
        for name, value in _packed_in(module).items():
            found.update(_tensors_in(f"{prefix}.{name}".lstrip("."), value))
    return found


def has_packed_weights(model: Module) -> bool:
    """Whether some layer is quantised."""
    return any(is_packed(value) for module in model.modules() for value in _packed_in(module).values())


def _packed_in(module: Module) -> dict[str, Any]:
    if isinstance(module, ScriptModule):
        state = scripted_state(module)
        listed = {*module._parameters.keys(), *module._buffers.keys()}
        return {name: x for name, x in state.items() if is_packed(x) or (isinstance(x, Tensor) and name not in listed)}
    state = vars(module) | module._parameters | module._buffers
    packed = {name: value for name, value in state.items() if is_packed(value)}
    # A quantised layer keeps the scale of its output as a plain number.
    if ".quantized." in type(module).__module__:
        packed |= {name: state[name] for name in ("scale", "zero_point") if isinstance(state.get(name), int | float)}
    return packed


def _tensors_in(name: str, value: Any) -> Iterator[tuple[str, Tensor]]:
    if is_packed(value):
        for key, part in unpacked(value).items():
            yield from _tensors_in(f"{name}.{key}", part)
    elif isinstance(value, list | tuple):
        for index, part in enumerate(value):
            yield from _tensors_in(f"{name}.{index}", part)
    elif isinstance(value, Tensor):
        yield name, value
    elif isinstance(value, int | float):
        yield name, torch.tensor(value, dtype=torch.float64)
