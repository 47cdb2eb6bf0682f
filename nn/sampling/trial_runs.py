"""Trial runs that catch a model for which the draws would not be what they claim to be.

The reference is always the plain module on one example alone, since that is the predictor which a risk is about.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ...derive import Refused
from ..data.calling import run_model, with_batch_axis
from ..data.inputs import Inputs, Layout, count_rows, map_inputs, parts_of, select_rows
from ..laws.gaussian import call_with, standard_normal_like
from ..runtime.devices import in_float64
from ..runtime.randomness import host_generators
from .layers import has_local_moments
from .per_example import OffRoute, PerExampleDraws, PerExampleNetwork
from .weight_uses import NoRoute, Recording, Route, find_route, require_registered

_REPEATS = 128  # of a model that draws random numbers in eval mode, which may matter only now and then

BATCH_DEPENDENCE = (
    "The model's output for one example depends on the rest of its batch, or changes from call to call, in eval mode. "
    "Look for BatchNorm with track_running_stats=False, statistics taken over the batch, dropout that stays on, or a "
    "recurrent or attention layer that lacks batch_first=True."
)


def output_shape(model: Module, x: Inputs) -> torch.Size:
    """The shape of the output for one example."""
    return batch_outputs(model, x).shape[1:]


def batch_outputs(model: Module, x: Inputs) -> Tensor:
    """The outputs, once they are known to have a row for each input."""
    count = count_rows(x)
    try:
        outputs = run_model(model, clone_inputs(x))
    except Refused:
        raise
    except (RuntimeError, ValueError, TypeError, LookupError, AttributeError, AssertionError, torch.jit.Error) as error:
        raise ValueError(f"the model fails on a batch of {count} inputs {Layout.of(x)}: {error}") from error
    if not isinstance(outputs, Tensor):
        raise TypeError(
            f"the model must return one tensor, or an output that has logits, got {type(outputs).__name__}; wrap it "
            "in a module that does"
        )
    outputs = with_batch_axis(outputs, count)
    if outputs.ndim == 0 or len(outputs) != count:
        raise ValueError(f"the model must return a row for each of {count} inputs, got shape {tuple(outputs.shape)}")
    return outputs


def check_registered(model: Module, means: Mapping[str, Tensor], x: Inputs) -> int:
    """Check that a draw replaces the mean in every use. Return the size of the largest activation of one example."""
    recording = Recording()
    values = {id(mean): mean.detach().clone() for mean in means.values()}
    call_with(model, values, clone_inputs(x), recording)
    frozen = {id(weight) for weight in model.parameters()} - values.keys()
    for call in recording.calls:
        require_registered(call.function, call.arguments, frozen)
    sizes = (leaf.numel() for call in recording.calls for leaf in call.results if isinstance(leaf, Tensor))
    return max(sum(part.numel() for part in parts_of(x)), *sizes) // count_rows(x)


def verified_route(
    network: Module,
    means: Mapping[str, Tensor],
    stds: Mapping[str, Tensor],
    batches: Sequence[Inputs],
    generator: torch.Generator,
) -> Route:
    """A route on which each row of the outputs is that of its example alone, under that example's weights."""
    route = find_route(network, means, *map(clone_inputs, batches))
    explicit = PerExampleNetwork(network, means, inflated_stds(means, stds), Route(route.uses))
    for x in batches:
        try:
            with PerExampleDraws(explicit, count_rows(x), generator) as draws:
                outputs = run_model(network, clone_inputs(x))
        except (RuntimeError, TypeError, IndexError, AssertionError, ValueError, OffRoute) as error:
            raise NoRoute(str(error)) from error
        for row in range(count_rows(x)):
            weights = {id(mean): draws.drawn[id(mean)][row] for mean in means.values() if id(mean) in draws.drawn}
            if not equal_up_to_rounding(outputs[row], _single_example_output(network, weights, x, row), outputs):
                raise NoRoute("the rows of some layer are not the examples in their order")
    return _with_faithful_moments(route, means, stds)


def _with_faithful_moments(route: Route, means: Mapping[str, Tensor], stds: Mapping[str, Tensor]) -> Route:
    """The route, with a draw of the weights themselves for each layer whose moments rounding would spoil."""
    coarse = {name for name in route.local if not has_local_moments(means[name], stds[name])}
    layers = [{slot.name for slot in use.arguments} for use in route.uses]
    return replace(route, local=route.local.difference(*(names for names in layers if names & coarse)))


def inflated_stds(means: Mapping[str, Tensor], stds: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Stds for a trial, as a draw that goes to the wrong example would not show at a small one."""
    return {name: stds[name] + 0.3 * mean.square().mean().sqrt() for name, mean in means.items()}


def one_draw(means: Mapping[str, Tensor], stds: Mapping[str, Tensor], generator: torch.Generator) -> dict[int, Tensor]:
    """Values for `call_with`."""
    return {id(mean): standard_normal_like(mean, generator).mul_(stds[name]).add_(mean) for name, mean in means.items()}


def check_independence(model: Module, x: Inputs, weights: Mapping[int, Tensor] | None = None) -> None:
    """Check, on the batch x, that no example's output depends on its companions."""
    weights, count = weights or {}, count_rows(x)
    outputs = call_with(model, weights, clone_inputs(x))
    outputs = outputs.reshape(1, -1) if count == 1 else outputs
    for row in {0, count // 2, count - 1}:
        alone = _single_example_output(model, weights, x, row)
        in_batch = outputs[row], _output_among_nans(model, weights, x, row)
        if not all(output is None or equal_up_to_rounding(output, alone, outputs) for output in in_batch):
            raise Refused(BATCH_DEPENDENCE)


def check_repeatable(model: Module, x: Inputs) -> None:
    """Some models draw a layer to skip in every mode, and use the draw only in training. Others use it always."""
    generators = host_generators()
    first = _single_example_output(model, {}, x, 0)
    for _ in range(_REPEATS if host_generators() != generators else 0):
        if not equal_up_to_rounding(_single_example_output(model, {}, x, 0), first, first):
            raise Refused(BATCH_DEPENDENCE)


def equal_up_to_rounding(a: Tensor, b: Tensor, typical: Tensor, tolerance: float = 2e-4) -> bool:
    """Equality up to the rounding of float32 kernels that sum in different orders.

    The tolerance comes from the `typical` values of a whole batch, as one value may be near zero by cancellation.
    """
    if a.numel() != b.numel():
        return False
    if a.device == b.device and torch.equal(a.flatten(), b.flatten()):
        return True
    scale = max(float(piece.nan_to_num(0.0, 0.0, 0.0).abs_().max()) for piece in _pieces(typical))
    relative = 0.0
    if scale > 1e3 and typical.ndim > 1:
        # A class that is masked with a number such as −1e9 must not widen the tolerance for the other scores.
        reach = max(1e3, 100 * float(typical.amax(dim=-1).nan_to_num(0.0, 0.0, 0.0).abs().max()))
        if scale > reach:
            scale = max(float(piece.abs().where(piece.abs() <= reach, 0).max()) for piece in _pieces(typical))
            relative = tolerance
    return all(
        (ours - theirs).abs_().max() <= tolerance * scale  # much quicker, but false at a NaN or an infinity
        or torch.allclose(ours, theirs, rtol=relative, atol=tolerance * scale, equal_nan=True)
        for ours, theirs in zip(_pieces(a), _pieces(b), strict=True)
    )


def _pieces(values: Tensor) -> Iterator[Tensor]:
    """In float64, a few at a time: the logits of one text can take 100 MB."""
    return map(in_float64, values.flatten().split(2**17))  # type: ignore[no-untyped-call]


def clone_inputs(x: Inputs) -> Inputs:
    return map_inputs(torch.clone, x)


def _output_among_nans(model: Module, weights: Mapping[int, Tensor], x: Inputs, row: int) -> Tensor | None:
    """The output between two NaNs, which spread through any dependence, even one too weak to show in real data."""
    triple = select_rows(x, [row] * min(3, count_rows(x)))  # no more rows than the user's batch size allows
    floating = [part for part in parts_of(triple) if part.is_floating_point()]
    if not floating or count_rows(x) == 1:
        return None
    for part in floating:
        part[::2] = torch.nan
    try:
        outputs: Tensor = call_with(model, weights, triple)
    except (RuntimeError, ValueError, IndexError, AssertionError):
        return None  # the model rejects NaNs, so only the comparison on real data applies
    return outputs[1]


def _single_example_output(model: Module, weights: Mapping[int, Tensor], x: Inputs, row: int) -> Any:
    try:
        return call_with(model, weights, select_rows(x, [row]))
    except (RuntimeError, ValueError, IndexError) as error:
        raise Refused(f"{BATCH_DEPENDENCE} It fails on a batch of one: {error}") from error
