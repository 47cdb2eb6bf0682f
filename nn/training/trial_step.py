"""A trial step of training, which finds what would fail in it, or would silently learn nothing.

Its only results are warnings and refusals, so it may look at any example.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.nn import Module
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.utils.parametrize import ParametrizationList

from ..data.examples import Examples
from ..laws.gaussian import call_with, standard_normal_like, stochastic_parameters
from ..losses.base import BoundedLoss
from ..losses.classes import as_decisions
from ..runtime.randomness import Stream

_BATCH, _MOST_BATCHES = 8, 8  # a weight that few examples reach, such as an expert's, gets several chances
_RESHAPES = ("Squeeze", "Unsqueeze", "View", "UnsafeView", "Reshape", "Select", "Slice", "Clone", "ToCopy", "Alias")
_UNUSED = "Look for detach(), no_grad(), rounding or an unused layer. If it is meant, name the others in stochastic=."
_FOLDED = "If eval() folds an adapter into a frozen weight, turn that off, in loralib with merge_weights=False."


def try_training(
    model: Module, examples: Examples, loss: BoundedLoss, stream: Stream, *, prior: bool, posterior: bool
) -> None:
    """Take gradients as the stages that will run do: the prior in training mode, and the posterior in eval mode.

    `model` is a copy that may be spoilt.
    """
    if not (prior or posterior):
        return
    _warn_of_reflections(model)
    weights = stochastic_parameters(model)
    device = next(iter(weights.values())).device
    with torch.no_grad():  # a factor that starts at zero, as in LoRA, would hide the gradient of the other
        for weight in weights.values():
            if not weight.any():
                weight.copy_(0.1 * standard_normal_like(weight, stream.generator(device)))

    def idle_in(training: bool) -> list[str]:
        for layer in model.train(training).modules():
            if isinstance(layer, _BatchNorm):  # a trial batch may be too small to have statistics
                layer.eval()
        with stream.as_global(device):
            return _without_gradient(model, weights, examples, loss, stream)

    of_prior = idle_in(training=True) if prior else []
    of_posterior = idle_in(training=False) if posterior else []
    if len(of_prior) == len(weights):
        raise ValueError(
            f"no trainable parameter gets a gradient, so there is nothing to train: {_listed(of_prior)}. "
            "Return the scores themselves, without argmax, rounding, detach() or no_grad(); or give train_prior."
        )
    if of_prior:
        _warn(of_prior, weights, ", so they will not be learnt", _UNUSED)
    if only_in_eval := [name for name in of_posterior if name not in of_prior]:
        _warn(only_in_eval, weights, " in eval mode, so the posterior cannot learn them", f"{_FOLDED} {_UNUSED}")


def _without_gradient(
    model: Module, weights: Mapping[str, Tensor], examples: Examples, loss: BoundedLoss, stream: Stream
) -> list[str]:
    """The weights on which the outputs for some trial batches do not depend."""
    model.zero_grad()
    idle, generator = dict(weights), stream.generator()
    device = next(iter(weights.values())).device
    for _ in range(_MOST_BATCHES):
        x, _ = examples.draw(examples.capped(_BATCH), generator).load(device)
        with _explained("forward", model):
            outputs = call_with(model, {}, x)
        if not isinstance(outputs, Tensor):
            raise TypeError(
                f"in training mode the model must return one tensor too, got {type(outputs).__name__}; turn its "
                "auxiliary outputs off, or give train_prior"
            )
        if not outputs.requires_grad:
            continue
        _require_logits(loss, outputs)
        direction = torch.randn_like(outputs)  # the loss itself may be flat at these weights
        with _explained("backward", model):
            outputs.backward(direction)  # type: ignore[no-untyped-call]
        if not model.training and any(weight.grad is not None and weight.grad.is_sparse for weight in idle.values()):
            raise ValueError("a posterior cannot be trained with sparse gradients; leave out sparse=True in forward()")
        idle = {name: weight for name, weight in idle.items() if _is_zero(weight.grad)}
        model.zero_grad()
        if not idle:
            break
    return list(idle)


def require_no_recomputation(model: Module, examples: Examples, stream: Stream) -> None:
    """A backward pass that runs layers again does so with the model's own weights, not with those being trained."""
    device = next(model.parameters()).device
    layers = [layer for layer in model.modules() if any(w.requires_grad for w in layer.parameters(recurse=False))]
    with stream.as_global(device):
        outputs = call_with(model.eval(), {}, examples.take(slice(examples.capped(2))).load(device)[0])
    calls: list[Module] = []
    for layer in layers:
        layer.register_forward_pre_hook(lambda layer, _: calls.append(layer))
    if outputs.requires_grad:
        outputs.backward(torch.ones_like(outputs))
    if calls:
        raise ValueError(
            "the model uses activation checkpointing in eval mode, so its gradients would be taken at the wrong "
            "weights; call torch.utils.checkpoint only if self.training, or not at all"
        )


def _warn_of_reflections(model: Module) -> None:
    """This parametrization keeps signs of ±1 among its weights and truncates them, so a slight change makes them 0."""
    for name, layer in model.named_modules():
        if isinstance(layer, ParametrizationList) and any(weight.requires_grad for weight in layer.parameters()):
            maps = (getattr(step, "orthogonal_map", None) for step in layer)
            if any(getattr(kind, "name", None) == "householder" for kind in maps):
                warnings.warn(
                    f"{name} is kept orthogonal by Householder reflections, which weight decay and noise both break, "
                    'so the certificate may be poor. Give orthogonal_map="cayley" to parametrizations.orthogonal.',
                    stacklevel=2,
                )


def _is_zero(gradient: Tensor | None) -> bool:
    return gradient is None or not gradient.to_dense().any()


@contextmanager
def _explained(direction: str, model: Module) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, TypeError, LookupError, AttributeError, AssertionError) as error:
        raise ValueError(
            f"the model cannot be trained, as its {direction} pass fails in {'training' if model.training else 'eval'} "
            f'mode: {error}\nMend that, freeze the part, or certify the model as it is, with kind="held-out" and '
            "prior_fraction=0."
        ) from error


def last_operation(outputs: Tensor) -> str:
    """What made these outputs, such as "Sigmoid", with changes of shape and type passed over. Autograd must be on."""
    step = outputs.grad_fn
    while step is not None and step.name().startswith(_RESHAPES):
        step = step.next_functions[0][0]
    return "" if step is None else step.name().partition("Backward")[0]


def _require_logits(loss: BoundedLoss, outputs: Tensor) -> None:
    """After a sigmoid every output has the same sign, so as logits they would all give the same answer."""
    decisions = as_decisions(loss, outputs)
    if decisions and decisions.is_sign and last_operation(outputs) in ("Sigmoid", "LogSigmoid"):
        raise ValueError(
            f"the model ends in a sigmoid or its logarithm, but the {loss.name} takes its output for a logit. Remove "
            f"that last step; or, for a sigmoid, give loss=nn.losses.{decisions.maker}(probability=True)."
        )


def _warn(idle: list[str], weights: Mapping[str, Tensor], consequence: str, advice: str) -> None:
    warnings.warn(
        f"{len(idle)} of the model's {len(weights)} trainable parameters got no gradient from trial batches"
        f"{consequence}: {_listed(idle)}. {advice}",
        stacklevel=2,
    )


def _listed(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 8 else [*names[:8], "…"])
