"""A diagonal Gaussian distribution over the weights of an unmodified module."""

import copy
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from fnmatch import fnmatchcase
from numbers import Real
from typing import Any, Self, TypeVar

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn import Embedding, EmbeddingBag, Module, Parameter, ParameterList, RNNBase, TransformerEncoder

from ...derive import Refused
from ..data.calling import run_model
from ..data.inputs import Inputs
from ..runtime.devices import in_float64
from ..runtime.precision import without_cudnn

M = TypeVar("M", bound=Module)

AS_IT_IS = 'To certify it as it is, with no training, give kind="held-out" and prior_fraction=0.'


class Gaussian(Module):
    """Independent Gaussian weights, centred on a private copy of `model`.

    The attribute `model` is the network at the mean. It stays in eval mode, as a training mode would let BatchNorm
    fit statistics that no divergence pays for. Parameters that are not stochastic, buffers and attributes keep
    their values, and `kl` checks that two distributions agree on them.

    Args:
        model: any module. It is left untouched.
        std: one positive number, or a mapping from the name of each stochastic parameter to a number or a tensor. A
            number gives each weight a standard deviation of its own to train. A tensor keeps its shape and is
            broadcast, so shape (outputs, 1) shares one among the weights of each unit of a linear layer.
        stochastic: parameters or submodules, by name or by a pattern such as `"layer4.*.weight"`. By default they
            are the parameters that require gradients. A tied one counts once.

    Raises:
        TypeError: if `model` cannot be copied, or `std` holds something other than numbers and tensors.
        ValueError: if a std is not positive, a name is unknown, or no weight is stochastic.
        Refused: if the weights are neither float32 nor float64, or a wrapper such as TorchScript hides them.

    Example:
        >>> import torch
        >>> from genbounds import nn
        >>> q = nn.Gaussian(torch.nn.Linear(2, 3), std=0.1)
        >>> list(q.mean)
        ['weight', 'bias']
    """

    def __init__(
        self, model: Module, std: float | Mapping[str, float | Tensor], *, stochastic: Iterable[str] | None = None
    ) -> None:
        super().__init__()
        self.model = private_copy(model).eval()
        choose_stochastic(self.model, stochastic)
        means = stochastic_parameters(self.model)
        stds = std if isinstance(std, Mapping) else dict.fromkeys(means, std)
        if stds.keys() != means.keys():
            raise ValueError(
                "std must name exactly the stochastic parameters; "
                f"missing: {sorted(means.keys() - stds.keys())}, unknown: {sorted(stds.keys() - means.keys())}"
            )
        self._names = tuple(means)
        self._log_stds = ParameterList(_log_std(name, stds[name], mean) for name, mean in means.items())

    @property
    def mean(self) -> Mapping[str, Parameter]:
        """The mean of each stochastic parameter by name, as a parameter that can be trained."""
        return {name: self.model.get_parameter(name) for name in self._names}

    @property
    def log_std(self) -> Mapping[str, Parameter]:
        """The logarithm of each standard deviation by name, as a parameter that can be trained."""
        return dict(zip(self._names, self._log_stds, strict=True))

    def sample(self, generator: torch.Generator | None = None) -> dict[str, Tensor]:
        """Draw the stochastic weights once.

        Args:
            generator: the source of the noise, by default torch's global one.

        Returns:
            The drawn weights by name. They are differentiable in `mean` and `log_std`.

        Example:
            >>> import torch
            >>> from genbounds import nn
            >>> q = nn.Gaussian(torch.nn.Linear(2, 3), std=0.1)
            >>> q.sample()["weight"].shape
            torch.Size([3, 2])
        """
        log_std = self.log_std
        return {
            name: mean + log_std[name].exp() * standard_normal_like(mean, generator) for name, mean in self.mean.items()
        }

    def forward(self, x: Inputs, *, generator: torch.Generator | None = None) -> Any:
        """Run the model under one draw for the whole batch, which is unbiased and cheap, and so suits training.

        Args:
            x: a batch of inputs, as a tensor or a dict of them.
            generator: the source of the noise, by default torch's global one.

        Returns:
            The model's outputs, or their `logits` if they have any.

        Example:
            >>> import torch
            >>> from genbounds import nn
            >>> q = nn.Gaussian(torch.nn.Linear(2, 3), std=0.1)
            >>> q(torch.zeros(5, 2)).shape
            torch.Size([5, 3])
        """
        return outputs_at(self, self.sample(generator), x)

    def train(self, mode: bool = True) -> Self:
        """Set the flag `training`, and leave the network itself in eval mode.

        Args:
            mode: the value of the flag.

        Returns:
            This distribution.

        Example:
            >>> import torch
            >>> from genbounds import nn
            >>> q = nn.Gaussian(torch.nn.Linear(2, 3), std=0.1)
            >>> q.train().model.training
            False
        """
        self.training = mode
        self.model.eval()
        return self


@torch.no_grad()
def rounded_draw(q: Gaussian, generator: torch.Generator) -> dict[str, Tensor]:
    """One draw, made in float64 and rounded once. The rounding is then a map that depends on neither q nor the data."""
    log_std, drawn = q.log_std, {}
    for name, mean in q.mean.items():
        exact = in_float64(mean) + in_float64(log_std[name]).exp() * in_float64(standard_normal_like(mean, generator))
        drawn[name] = exact.to(mean.dtype).to(mean.device)
    return drawn


def outputs_at(q: Gaussian, weights: Mapping[str, Tensor], x: Inputs) -> Any:
    """The outputs of q's network with `weights` in place of the means."""
    return call_with(q.model, {id(mean): weights[name] for name, mean in q.mean.items()}, x)


def call_with(
    model: Module, values: Mapping[int, Tensor], x: Inputs, within: AbstractContextManager[Any] | None = None
) -> Any:
    """The outputs of `model` with `values` in place of the parameters that have those ids."""
    layers = dict(model.named_modules())
    # Each slot is listed once: torch's own tying leaves the draw behind in a layer that is registered twice.
    slots = {
        name: _writable(layer, values[id(weight)])
        for prefix, layer in layers.items()
        for name, weight in layer.named_parameters(prefix, recurse=False, remove_duplicate=False)
        if id(weight) in values
    }

    def call(*args: Any, **kwargs: Any) -> Any:
        return functional_call(model, slots, args, kwargs, tie_weights=False)

    recurrent = [layer for layer in layers.values() if isinstance(layer, RNNBase)]
    # The gradient of a draw goes on to its mean and std, by operations that take no sparse tensor.
    sparse = [layer for layer in layers.values() if isinstance(layer, Embedding | EmbeddingBag) and layer.sparse]
    # cuDNN has no backward pass for a recurrent layer in eval mode.
    with without_cudnn() if recurrent and torch.is_grad_enabled() else nullcontext():
        try:
            for table in sparse:
                table.sparse = False
            with within or nullcontext():
                return run_model(model, x, call)
        finally:
            for table in sparse:
                table.sparse = True
            for layer in recurrent:  # it keeps a list of its weights, which would still hold the draw
                layer._update_flat_weights()


def _writable(layer: Module, value: Tensor) -> Tensor:
    """An embedding with `max_norm` shortens its rows in place, which autograd allows only on a tensor of its own."""
    return value.clone() if value.grad_fn is not None and shortens_rows(layer) else value


def shortens_rows(layer: Module) -> bool:
    return isinstance(layer, Embedding | EmbeddingBag) and layer.max_norm is not None


@torch.no_grad()
def shorten_all_rows(model: Module) -> None:
    """Do now what `max_norm` does to each row that is looked up, or the weights would record which examples ran."""
    table: Any
    for table in filter(shortens_rows, model.modules()):
        if table.weight.requires_grad:
            table.weight.renorm_(table.norm_type, 0, table.max_norm * (1 - 1e-5))  # with room for rounding


def standard_normal_like(like: Tensor, generator: torch.Generator | None, leading: tuple[int, ...] = ()) -> Tensor:
    """Standard normal noise of shape (*leading, *like.shape)."""
    return torch.randn((*leading, *like.shape), generator=generator, dtype=like.dtype, device=like.device)


def placement(q: Gaussian) -> tuple[torch.device, torch.dtype]:
    """Where, and in which precision, the inputs of `q` belong."""
    first = next(iter(q.mean.values()))
    return first.device, first.dtype


def require_gaussian(name: str, value: object) -> None:
    if not isinstance(value, Gaussian):
        raise TypeError(f"{name} must be a Gaussian, got {type(value).__name__}; wrap a model as Gaussian(model, std)")


def private_copy(model: M) -> M:
    """A deep copy of a module whose weights can be sampled."""
    if not isinstance(model, Module):
        raise TypeError(f"model must be a torch.nn.Module, got {type(model).__name__}")
    for name, part in model.named_modules():
        if wrapper := _opaque_wrapper(part):
            raise Refused(
                f"{name or 'model'} is wrapped by {wrapper}, which hides how it uses its weights. "
                f"Pass the plain module. {AS_IT_IS}"
            )
    tensors = [*model.named_parameters(), *model.named_buffers()]
    if lazy := [name for name, tensor in tensors if torch.nn.parameter.is_lazy(tensor)]:
        raise ValueError(f"model has uninitialised parameters {lazy}; run it once on a dummy input first")
    try:
        copied = copy.deepcopy(model)
    except (TypeError, RuntimeError) as error:
        if computed := _computed_weights(model):
            raise TypeError(
                f"model must allow copy.deepcopy, but a hook computes {', '.join(computed[:8])}. Make pruning final "
                "with prune.remove, or take weight_norm and spectral_norm from torch.nn.utils.parametrizations. "
                f"{AS_IT_IS}"
            ) from None
        raise TypeError(f"model must allow copy.deepcopy, so that it can be left untouched: {error}") from error
    for part in copied.modules():
        if isinstance(part, TransformerEncoder):
            # With nested tensors, padded positions give zeros under no_grad only: another function than was trained.
            part.use_nested_tensor = False
    return copied


def choose_stochastic(model: Module, stochastic: Iterable[str] | None) -> None:
    """Freeze, in place, all but the parameters and submodules that these names or patterns match."""
    if stochastic is None:
        return
    patterns = [stochastic] if isinstance(stochastic, str) or not isinstance(stochastic, Iterable) else list(stochastic)
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise TypeError(f"stochastic must list names of parameters or submodules, got {patterns!r:.80}")
    weights = dict(model.named_parameters(remove_duplicate=False))
    matches = {
        pattern: [w for name, w in weights.items() if fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}.*")]
        for pattern in patterns
    }
    unknown = [pattern for pattern, found in matches.items() if not found]
    if unknown or not patterns:
        raise ValueError(
            f"stochastic must name parameters or submodules of the model, such as {list(weights)[-3:]}, got {unknown}"
        )
    chosen = {id(weight) for found in matches.values() for weight in found}
    for weight in weights.values():
        weight.requires_grad_(id(weight) in chosen and weight.is_floating_point())


def stochastic_parameters(model: Module) -> dict[str, Parameter]:
    """The distinct parameters that require gradients, each under its first name."""
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    if not weights:
        raise ValueError(f"model must have a parameter that requires gradients, and has none. {AS_IT_IS}")
    require_precision(weights)
    if broken := [name for name, weight in weights.items() if not weight.isfinite().all()]:
        raise ValueError(f"model must have finite weights, but {', '.join(broken)} has a NaN or an infinity")
    return weights


def require_precision(weights: Mapping[str, Tensor]) -> None:
    if coarse := [name for name, weight in weights.items() if weight.dtype not in (torch.float32, torch.float64)]:
        raise Refused(
            f"{', '.join(coarse)} must be float32 or float64: in another type the sampled weights are far from "
            f"Gaussian. Call model.float(). {AS_IT_IS}"
        )


def _computed_weights(model: Module) -> list[str]:
    return [
        f"{prefix}.{name}".lstrip(".")
        for prefix, layer in model.named_modules()
        for name, value in vars(layer).items()
        if isinstance(value, Tensor) and not value.is_leaf
    ]


def _opaque_wrapper(module: Module) -> str | None:
    if isinstance(module, torch.jit.ScriptModule):
        return "TorchScript"
    if isinstance(module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        return type(module).__name__
    return "torch.compile" if hasattr(module, "_orig_mod") else None


def _log_std(name: str, std: object, mean: Tensor) -> Parameter:
    if isinstance(std, Tensor):
        values = std.detach().to(mean)
    elif isinstance(std, Real) and not isinstance(std, bool):
        values = torch.full_like(mean, float(std))
    else:
        raise TypeError(f"std must be a positive number, or map names to numbers or tensors; {name} got {std!r}")
    sizes = zip(reversed(values.shape), reversed(mean.shape), strict=False)
    if values.ndim > mean.ndim or any(size not in (1, full) for size, full in sizes):
        raise ValueError(f"std of {name} must broadcast to {tuple(mean.shape)}, got shape {tuple(values.shape)}")
    log_std = values.log()
    if not log_std.isfinite().all():
        raise ValueError(f"std of {name} must be positive and finite as {mean.dtype}, got {std!r}")
    return Parameter(log_std)
