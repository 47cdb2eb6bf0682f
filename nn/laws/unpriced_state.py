"""Everything about a module that is not a stochastic weight, by name, so that two modules can be compared.

Whatever differs between a posterior and its prior may have been fitted to the bound's data. The divergence prices the
stochastic weights; this file shows that there is nothing else. What cannot be looked into counts as different.
"""

import enum
import types
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from ..runtime.packed_state import is_packed, scripted_state, unpacked
from ..runtime.tensor_files import have_same_bits
from .gaussian import Gaussian

_SCALARS = (types.NoneType, bool, int, float, complex, str, bytes, np.generic, torch.dtype, torch.device)
_SINGLETONS = (type, enum.Enum, types.ModuleType, types.BuiltinFunctionType, types.CodeType)
_REGISTRIES = ("_parameters", "_buffers", "_modules")


@dataclass(frozen=True)
class _StructureTag:
    """A fact about the structure, such as a container's type or that a tensor is stochastic."""

    about: tuple[object, ...]


def differences(q: Gaussian, p: Gaussian) -> list[str]:
    """The names at which the two networks differ, other than in the values of weights that are stochastic in both."""
    return _differing(_state_by_path(q), _state_by_path(p))


def module_differences(a: Module, b: Module) -> list[str]:
    """The names at which two modules differ in anything that they hold."""
    return _differing(*(dict(_StateTraversal({}).leaves(module, ())) for module in (a, b)))


def _differing(of_q: dict[tuple[str, ...], object], of_p: dict[tuple[str, ...], object]) -> list[str]:
    equal = {path for path in of_q.keys() & of_p.keys() if _are_identical(of_q[path], of_p[path])}
    names = ["".join(path).lstrip(".") for path in of_q | of_p if path not in equal]
    return list(dict.fromkeys(name or "the model's own class or layers" for name in names))


def _state_by_path(q: Gaussian) -> dict[tuple[str, ...], object]:
    tags = {id(mean): _StructureTag(("stochastic", name, mean.shape, mean.dtype)) for name, mean in q.mean.items()}
    return dict(_StateTraversal(tags).leaves(q.model, ()))


class _StateTraversal:
    """A walk over all that a module holds. A second path to an object is recorded as a reference to the first."""

    def __init__(self, stochastic: Mapping[int, _StructureTag]) -> None:
        self.stochastic = stochastic
        self.seen: dict[int, tuple[object, tuple[str, ...]]] = {}  # holds each object, so its id is not reused

    def leaves(self, value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], object]]:
        if id(value) in self.stochastic:
            yield path, self.stochastic[id(value)]
        elif isinstance(value, (*_SCALARS, *_SINGLETONS)):
            yield path, value
        elif id(value) in self.seen:
            yield path, _StructureTag(("same as", self.seen[id(value)][1]))
        else:
            if not isinstance(value, tuple | frozenset):  # whether equal constants are shared is up to the interpreter
                self.seen[id(value)] = value, path
            summary, parts = _decompose(value)
            yield path, summary
            for step, part in parts:
                yield from self.leaves(part, (*path, step))


def _decompose(value: Any) -> tuple[object, list[tuple[str, object]]]:
    """What to compare of an object itself, and its parts."""
    kind = _StructureTag((type(value),))
    if isinstance(value, torch.jit.ScriptModule):
        layers = dict(value._modules.items())
        return _StructureTag((value._c._type(), *layers)), _as_attributes(scripted_state(value) | layers)
    if is_packed(value):
        return kind, _as_attributes(unpacked(value))
    if isinstance(value, Module):
        return _StructureTag((type(value), *value._modules)), _as_attributes(
            _attributes(value)
        )  # a Sequential runs in this order
    if isinstance(value, Tensor):
        return value, _as_attributes(vars(value))
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value, []
    if type(value) in (list, tuple):
        return kind, [(f"[{index}]", item) for index, item in enumerate(value)]
    if type(value) in (set, frozenset):
        return kind, [(f"[{index}]", item) for index, item in enumerate(sorted(value, key=repr))]
    if type(value) is dict and all(isinstance(key, str | int) for key in value):
        return _StructureTag((dict, *value)), [(f"[{key!r}]", item) for key, item in value.items()]
    if isinstance(value, types.FunctionType):
        captured = dict(zip(value.__code__.co_freevars, map(_contents, value.__closure__ or ()), strict=True))
        defaults = {"__defaults__": value.__defaults__, "__kwdefaults__": value.__kwdefaults__}
        return _StructureTag((value.__code__, id(value.__globals__))), _as_attributes(captured | defaults | vars(value))
    if isinstance(value, types.MethodType):
        return kind, _as_attributes({"__func__": value.__func__, "__self__": value.__self__})
    if isinstance(value, weakref.ref):
        return kind, [("()", value())]
    try:
        # The recipe by which deepcopy rebuilds an object holds all of its state, slots and C fields included.
        reduction = value.__reduce_ex__(4)
    except Exception:
        return value, []
    if isinstance(reduction, str):
        return value, []
    parts = [list(part) if isinstance(part, Iterator) else part for part in reduction]
    return kind, [(f".<state {index}>", part) for index, part in enumerate(parts)]


def _attributes(module: Module) -> dict[str, object]:
    attributes: dict[str, object] = {}
    for name, value in vars(module).items():
        if name in _REGISTRIES:
            attributes.update(value)
        elif name.startswith("_") and "_hooks" in name and isinstance(value, dict):
            attributes[name] = list(value.values())  # the keys come from a global counter
        elif name != "training":  # a certificate is about eval mode, whatever this flag says now
            attributes[name] = value
    return attributes


def _as_attributes(parts: Mapping[str, object]) -> list[tuple[str, object]]:
    return [(f".{name}", part) for name, part in parts.items()]


def _contents(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return _StructureTag(("unbound",))


def _are_identical(a: Any, b: Any) -> bool:
    """Equality of bits, so that a NaN equals itself and the sign of a zero carries nothing."""
    if a is b:
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, Tensor):
        return have_same_bits(a, b)
    if isinstance(a, np.ndarray | np.generic | float | complex):
        a, b = np.asarray(a), np.asarray(b)
        return bool((a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes()))
    return isinstance(a, (*_SCALARS, _StructureTag)) and bool(a == b)
