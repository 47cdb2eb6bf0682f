"""The check of a saved SGLD state. A bound adds up its terms, so one that is lost or altered would lower the bound."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ..runtime.stored import field_of, number, positive

_TERMS = {"step_sizes": positive, "noise_stds": positive, "residuals": number}


def validate_state(state: Mapping[str, Any], watched: Mapping[str, Tensor], device: torch.device) -> None:
    """`watched` holds the tensors of the optimiser that is to take the state, and `device` is where its noise is."""
    ledger = state["sgld"]
    if (grad_bound := field_of(ledger, "grad_bound")) is not None:
        positive("grad_bound", grad_bound)
    _require_terms(field_of(ledger, "terms"))
    _require_generator(field_of(ledger, "noise"), device)
    _require_weights(field_of(ledger, "left"), watched)
    if not isinstance(field_of(state, "state"), Mapping):
        raise ValueError(f"state must be a dict, got {state['state']!r:.60}")
    for place, group in enumerate(_list("param_groups", field_of(state, "param_groups"))):
        owner = f"param_groups[{place}]"
        _list(f"params of {owner}", field_of(group, "params", owner))
        number(f"lr of {owner}", _as_scalar(field_of(group, "lr", owner)))
        positive(f"inv_temp of {owner}", _as_scalar(field_of(group, "inv_temp", owner)))


def _require_terms(terms: object) -> None:
    lengths = {}
    for name, check in _TERMS.items():
        values = _list(name, field_of(terms, name, "terms"))
        for step, value in enumerate(values):
            check(f"{name}[{step}]", value)
        lengths[name] = len(values)
    if len(set(lengths.values())) > 1:
        raise ValueError(f"its terms must have one entry for each step, but their lengths are {lengths}")


def _require_generator(noise: Any, device: torch.device) -> None:
    if not isinstance(noise, Tensor):
        raise ValueError(f"noise must be a generator's state, which is a tensor, got {noise!r:.60}")
    try:
        torch.Generator(device).set_state(noise.cpu())
    except (RuntimeError, TypeError) as error:
        raise ValueError(f"noise is not the state of a generator on {device.type}: {error}") from error


def _require_weights(left: object, watched: Mapping[str, Tensor]) -> None:
    for name, tensor in watched.items():
        saved = field_of(left, name, "left, its copy of the weights,")
        if not isinstance(saved, Tensor) or saved.shape != tensor.shape:
            got = f"shape {tuple(saved.shape)}" if isinstance(saved, Tensor) else f"{saved!r:.60}"
            raise ValueError(f"its copy of {name} must be a tensor of shape {tuple(tensor.shape)}, got {got}")
        if saved.isnan().any():
            raise ValueError(f"its copy of {name} has a NaN")


def _list(name: str, value: object) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise ValueError(f"{name} must be a list, got {value!r:.60}")
    return list(value)


def _as_scalar(value: object) -> object:
    """A scheduler may keep its setting in a tensor."""
    return value.item() if isinstance(value, Tensor) and value.numel() == 1 else value
