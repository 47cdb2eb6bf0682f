"""How a model is called on a batch: with a tensor, with one dict, or with keywords, as transformers' models are.

The model is never wrapped, so its parameters keep their names. Nothing here imports transformers or peft.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, fx
from torch.nn import Module

from .inputs import Inputs, map_inputs

LABEL_KEYS = ("labels", "label", "label_ids")  # in the order in which they are looked for


@dataclass(frozen=True)
class Forward:
    """What the signature of a model's `forward` says."""

    named: tuple[str, ...] = ()
    required: frozenset[str] = frozenset()
    takes_positional: bool = True
    takes_any_keyword: bool = False
    is_transformers: bool = False

    def takes_keywords(self, keys: Collection[str]) -> bool:
        """Whether a dict with these keys is spread. A `forward` with one parameter gets the dict itself."""
        if not self.takes_positional:
            return True
        has_several = len(self.named) + self.takes_any_keyword > 1
        return has_several and self.required.issubset(keys) and any(name in keys for name in self.named)

    def accepts(self, key: str) -> bool:
        """The **kwargs of transformers are for options, so there an input must be named."""
        return key not in LABEL_KEYS and (key in self.named or (self.takes_any_keyword and not self.is_transformers))


def run_model(model: Module, x: Inputs, through: Callable[..., Any] | None = None) -> Any:
    """The model's scores for a batch. An output that holds no logits is returned as it is.

    `through(*args, **kwargs)` makes the call in the model's stead.
    """
    forward, call = forward_of(model), model if through is None else through
    options = {"use_cache": False} if forward.is_transformers and "use_cache" in forward.named else {}
    if isinstance(x, Mapping) and forward.takes_keywords(x):
        outputs = call(**{key: part for key, part in x.items() if forward.accepts(key)} | options)
    else:
        outputs = call(x, **options)
    if isinstance(outputs, Tensor | fx.Proxy):
        return outputs
    if isinstance(outputs, Mapping) and "logits" in outputs:
        return outputs["logits"]
    if forward.is_transformers and isinstance(outputs, tuple):
        return outputs[0]  # with return_dict=False and no labels, the logits come first
    return getattr(outputs, "logits", outputs)


def with_batch_axis(outputs: Tensor, count: int) -> Tensor:
    """The outputs for `count` examples. A model may squeeze a batch axis of one away."""
    return outputs[None] if count == 1 and outputs.shape[:1] != (1,) else outputs


def trial_outputs(model: Module, x: Inputs) -> Any:
    """`run_model` on the model's own device, in eval mode. Its modes and torch's generator are left as they were."""
    modes = {part: part.training for part in model.modules()}
    device = next(model.parameters(), torch.empty(0)).device
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            return run_model(model.eval(), map_inputs(lambda part: part.to(device, copy=True), x))
    finally:
        for part, mode in modes.items():
            part.training = mode


def forward_of(model: Module) -> Forward:
    inner = unwrapped(model)
    if isinstance(inner, torch.jit.ScriptModule):  # its class has no forward to look at
        arguments = inner.forward.schema.arguments[1:] if hasattr(inner, "forward") else []  # type: ignore[attr-defined]
        required = frozenset(argument.name for argument in arguments if not argument.has_default_value())
        return Forward(tuple(argument.name for argument in arguments), required)
    return _forward_of_class(type(inner))  # type: ignore[arg-type]


def configured(model: Module, name: str) -> Any:
    """A setting of a transformers model, such as its `label2id`, or None."""
    return getattr(getattr(unwrapped(model), "config", None), name, None)


def unwrapped(model: Module) -> Module:
    """The module whose `forward` says what the inputs are. These wrappers only pass them on."""
    if hasattr(type(model), "get_base_model"):  # peft
        return unwrapped(model.get_base_model())  # type: ignore[operator]
    if isinstance(model, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        return unwrapped(model.module)
    compiled = vars(model)["_modules"].get("_orig_mod") if type(model).__name__ == "OptimizedModule" else None
    return model if compiled is None else unwrapped(compiled)


def is_from(library: str, value: object) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] == library


@lru_cache(maxsize=256)
def _forward_of_class(kind: type[Module]) -> Forward:
    try:
        parameters = list(inspect.signature(kind.forward).parameters.values())[1:]
    except (TypeError, ValueError):  # it is not written in Python
        return Forward()
    named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    return Forward(
        named=tuple(p.name for p in named),
        required=frozenset(p.name for p in named if p.default is p.empty),
        # A forward that is set on the instance leaves Module's own here, which takes anything by position.
        takes_positional=not parameters or any(p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD) for p in parameters),
        takes_any_keyword=any(p.kind is p.VAR_KEYWORD for p in parameters),
        is_transformers=is_from("transformers", kind.forward),
    )
