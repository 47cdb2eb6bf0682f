"""The hashes by which a checkpoint knows its run.

Version 2 hashes settings: those that our own classes declare, and what a model holds. The only code that it hashes is
the user's. Version 1, of release 0.1.0, also hashed the byte code of every function and the internals of every layer.
"""

import dataclasses
import functools
import hashlib
import types
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import Module

from ..runtime.tensor_files import digest

_T = TypeVar("_T")

_MAX_DEPTH = 50
_LIBRARIES = ("genbounds", "torch")  # their code may change between releases, while its meaning does not
_MODULE_INTERNALS = frozenset(vars(Module()))
_DECLARED: dict[int, tuple[str, tuple[str, ...]]] = {}  # by the id of a class or function


def stored_as(name: str, *settings: str) -> Callable[[_T], _T]:
    """Declare the name that a class or function has in a checkpoint, and the attributes that are its settings.

    Only this name and the settings' values, in this order, are hashed. So the class and its attributes may be renamed.
    """

    def declare(definition: _T) -> _T:
        _DECLARED[id(definition)] = name, settings
        return definition

    return declare


def identity_hash(value: object, version: int) -> str:
    return hashlib.sha256(_describe(value, version, ()).encode()).hexdigest()


def _describe(value: object, version: int, ancestors: tuple[int, ...]) -> str:
    """Text that is the same in another process for the same value. Of an unknown object it holds only the type."""
    if value is None or isinstance(value, str | bytes | int | float | complex | np.generic | torch.dtype):
        return repr(value)
    if isinstance(value, Tensor):
        return digest({str(value.requires_grad): value})
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"

    name, settings = getattr(value, "__qualname__", type(value).__qualname__), None
    if declared := _DECLARED.get(id(value)) or _DECLARED.get(id(type(value))):
        name, attributes = declared
        settings = [getattr(value, attribute) for attribute in attributes]
    if id(value) in ancestors or len(ancestors) > _MAX_DEPTH:
        return f"{name}()"
    parts = [_describe(part, version, (*ancestors, id(value))) for part in _parts(value, settings, version)]
    return f"{name}({', '.join(parts)})"


def _parts(value: object, settings: list[object] | None, version: int) -> list[object]:
    if isinstance(value, Module):
        return _module_parts(value, settings, version)
    if isinstance(value, types.FunctionType):
        return _function_parts(value, version)
    if settings is not None:
        return settings
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return []


def _module_parts(module: Module, settings: list[object] | None, version: int) -> list[object]:
    # Hooks are keyed by a global counter, and the mode is set as needed.
    attributes = {name: x for name, x in vars(module).items() if "_hooks" not in name and name != "training"}
    forward = type(module).forward
    if version == 1:
        return [forward, attributes]
    if settings is None:
        settings = [(name, attributes[name]) for name in sorted(attributes.keys() - _MODULE_INTERNALS)]
    user_code = None if _is_from_a_library(forward) else forward
    return [user_code, settings, dict(module._parameters), dict(module._buffers), dict(module._modules)]


def _function_parts(function: types.FunctionType, version: int) -> list[object]:
    contents = [_cell_contents(cell) for cell in function.__closure__ or ()]
    # A captured list or dict is more often a log that grows than a setting.
    captured = [x for x in contents if not isinstance(x, list | dict)]
    if version > 1 and _is_from_a_library(function):
        return captured
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *captured]


def _is_from_a_library(function: object) -> bool:
    return str(getattr(function, "__module__", "")).partition(".")[0] in _LIBRARIES


def _cell_contents(cell: types.CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet
        return None
