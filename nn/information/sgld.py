"""Stochastic gradient Langevin dynamics that keeps the terms of `sgld_mi` and `sgld_residual`."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module

from ... import catalog
from ...derive import Refused
from ...numeric.arguments import integer, positive
from ..runtime.devices import in_float64
from ..runtime.randomness import Stream
from .sgld_state import validate_state

_VERSION = 1
_ROUNDING = 1 - 2**-20  # a clipped gradient stays within the bound once it is rounded to float32


@dataclass(frozen=True)
class Gap:
    """A bound on E[risk] - E[training loss], where the means are over the data, the batches and the noise.

    It is a plain record, which refuses nothing.

    Attributes:
        id: the bound's id in the catalogue.
        value: the value of the bound.
        estimated: the inputs that are expectations, for which a mean over runs stands in.
        inputs: all that the bound was evaluated at.

    Example:
        >>> import torch
        >>> from genbounds.nn.information import SGLD
        >>> weight = torch.ones(2, requires_grad=True)
        >>> optimiser = SGLD([weight], lr=0.1, inv_temp=100, grad_bound=1, seed=0)
        >>> weight.square().sum().backward()
        >>> optimiser.step()
        >>> optimiser.mi_gap(n=1000).inputs["dim"]
        2
    """

    id: str
    value: float
    estimated: tuple[str, ...]
    inputs: Mapping[str, Any] = field(repr=False)

    def __str__(self) -> str:
        if self.estimated:
            return f"{self.id}: the bound on the expected gap is estimated at {self.value:.4g}; not a certificate"
        shown = math.ceil(self.value * 1e4) / 1e4 if math.isfinite(self.value) else self.value
        return f"{self.id}: the expected gap is at most {shown:.4f}, given the cited premise; it bounds no single run"


class SGLD(torch.optim.Optimizer):
    """Langevin dynamics, W ← W - lr G + N(0, (2 lr / inv_temp) I), which records the terms of two bounds.

    The start, the schedule, the number of steps and the batches' indices must not depend on the data, which cannot
    be checked here. What is checked is that only these steps change the weights.

    Args:
        params: the weights to train. Pass the model itself, and its buffers and frozen weights are watched too.
        lr: the step size.
        inv_temp: the inverse temperature.
        grad_bound: the norm to which the gradient G is clipped. `mi_gap` needs it.
        seed: decides the noise. By default it is drawn from torch's global generator.

    Raises:
        TypeError: if an argument has the wrong type.
        ValueError: if a number is not positive, no weight is trainable, or the weights are on several devices.
        Refused: if the weights are neither float32 nor float64.

    Example:
        >>> import torch
        >>> from genbounds.nn.information import SGLD
        >>> weight = torch.ones(2, requires_grad=True)
        >>> optimiser = SGLD([weight], lr=0.1, inv_temp=100, grad_bound=1, seed=0)
        >>> weight.square().sum().backward()
        >>> optimiser.step()
        >>> optimiser.mi_gap(n=1000).id
        'sgld_mi'
    """

    def __init__(
        self,
        params: Module | Iterable[Tensor] | Iterable[dict[str, Any]],
        lr: float,
        inv_temp: float,
        *,
        grad_bound: float | None = None,
        seed: int | None = None,
    ) -> None:
        self._grad_bound = None if grad_bound is None else positive("grad_bound", grad_bound)
        defaults = {"lr": positive("lr", lr), "inv_temp": positive("inv_temp", inv_temp)}
        super().__init__(params.parameters() if isinstance(params, Module) else params, defaults)
        self._model = params if isinstance(params, Module) else None
        self._weights = [w for group in self.param_groups for w in group["params"] if w.requires_grad]
        if len({w.device for w in self._weights}) != 1:
            raise ValueError("params must have at least one weight that requires a gradient, and all on one device")
        if coarse := {w.dtype for w in self._weights} - {torch.float32, torch.float64}:
            raise Refused(f"Weights of type {coarse.pop()} would round the noise away. Use float32 or float64.")
        seed = int(torch.randint(2**62, ())) if seed is None else integer("seed", seed, minimum=0)
        self._noise = (Stream(seed) / "sgld").generator(self._weights[0].device)
        self._terms: dict[str, list[float]] = {"step_sizes": [], "noise_stds": [], "residuals": []}
        self._record_weights()

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None, *, forecast: Callable[[], Tensor] | None = None) -> Any:
        """Take one noisy step, and record its terms.

        Args:
            closure: computes the loss and its gradient, as for any optimiser.
            forecast: returns a loss that is computed without the hidden examples. Its gradient is the forecast of
                G, which affects only the residual and never the step. By default the forecast is 0.

        Returns:
            What `closure` returns, or None.

        Raises:
            ValueError: if the gradient is not finite.
            Refused: if a weight has changed outside these steps, or the groups differ in `lr` or `inv_temp`.

        Example:
            >>> import torch
            >>> from genbounds.nn.information import SGLD
            >>> weight = torch.ones(2, requires_grad=True)
            >>> optimiser = SGLD([weight], lr=0.1, inv_temp=100, grad_bound=1, seed=0)
            >>> weight.square().sum().backward()
            >>> optimiser.step()
            >>> bool((weight != 1).all())
            True
        """
        with torch.enable_grad():
            loss = None if closure is None else closure()
            predicted = None if forecast is None else self._gradient_of(forecast)
        self._require_untouched()
        lr, noise_std = self._schedule()
        if lr == 0:  # no move and no noise
            return loss
        gradient = self._clipped([w.grad for w in self._weights], "gradient")
        error = gradient
        if predicted is not None:  # G lies in the ball, so clipping can only bring the forecast nearer
            error = [g - f for g, f in zip(gradient, self._clipped(predicted, "forecast"), strict=True)]
        for name, term in zip(self._terms, (lr, noise_std, _norm(error) ** 2), strict=True):
            self._terms[name].append(term)
        for w, g in zip(self._weights, gradient, strict=True):
            noise = torch.randn(w.shape, generator=self._noise, dtype=w.dtype, device=w.device)
            w.add_(noise.mul_(noise_std).sub_(g, alpha=lr))
        self._record_weights()
        return loss

    def mi_gap(self, n: int, *, sigma: float = 0.5) -> Gap:
        """Evaluate `sgld_mi`. None of its terms depends on the data, so nothing is estimated.

        Args:
            n: the number of training examples.
            sigma: the sub-Gaussian constant of the evaluated loss. Any loss in [0, 1] has 1/2.

        Returns:
            The bound on the expected gap.

        Raises:
            ValueError: if no step has been taken.
            Refused: if there is no `grad_bound`, or a weight has changed outside the steps.

        Example:
            >>> import torch
            >>> from genbounds.nn.information import SGLD
            >>> weight = torch.ones(2, requires_grad=True)
            >>> optimiser = SGLD([weight], lr=0.1, inv_temp=100, grad_bound=1, seed=0)
            >>> weight.square().sum().backward()
            >>> optimiser.step()
            >>> optimiser.mi_gap(n=1000).value < 0.1
            True
        """
        if self._grad_bound is None:
            raise Refused(
                "sgld_mi needs a bound on every gradient, and the largest that one run met is none. Pass grad_bound, "
                "which clips them, or use residual_gap."
            )
        dim = sum(w.numel() for w in self._weights)
        given = {"n": integer("n", n, minimum=1), "sigma": sigma, "dim": dim, "grad_bound": self._grad_bound}
        return _gap("sgld_mi", given | self._steps(), estimated=())

    def residual_gap(self, n_eval: int, *, sigma: float = 0.5, others: Sequence["SGLD"] = ()) -> Gap:
        """Estimate `sgld_residual`, with the mean residuals of the given runs in place of their expectations.

        Args:
            n_eval: how many examples no forecast has seen. That is all of them if no forecast was made.
            sigma: the sub-Gaussian constant of the evaluated loss. Any loss in [0, 1] has 1/2.
            others: the optimisers of further runs of the same algorithm, on fresh data.

        Returns:
            The estimated bound on the expected gap.

        Raises:
            ValueError: if no step has been taken.
            Refused: if the runs differ in their schedule, or a weight has changed outside the steps.

        Example:
            >>> import torch
            >>> from genbounds.nn.information import SGLD
            >>> weight = torch.ones(2, requires_grad=True)
            >>> optimiser = SGLD([weight], lr=0.1, inv_temp=100, grad_bound=1, seed=0)
            >>> weight.square().sum().backward()
            >>> optimiser.step()
            >>> optimiser.residual_gap(n_eval=1000).estimated
            ('residuals',)
        """
        steps, runs = self._steps(), [self, *others]
        if not all(isinstance(run, SGLD) for run in others):
            raise TypeError(f"others must be the SGLD optimisers of other runs, got {others!r:.60}")
        if any(run._steps() != steps or run._grad_bound != self._grad_bound for run in others):
            raise Refused("The runs differ in their schedule or grad_bound. Average runs of one algorithm.")
        residuals = [math.fsum(step) / len(runs) for step in zip(*(r._terms["residuals"] for r in runs), strict=True)]
        given = {"n_eval": integer("n_eval", n_eval, minimum=1), "sigma": sigma, "residuals": residuals}
        return _gap("sgld_residual", given | steps, estimated=("residuals",))

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Refuse to add weights once the optimiser is made, since the bounds are for a fixed set of them.

        Args:
            param_group: the group, as for any optimiser.

        Raises:
            Refused: always, outside the constructor.

        Example:
            >>> import torch
            >>> from genbounds.nn.information import SGLD
            >>> weight = torch.ones(2, requires_grad=True)
            >>> optimiser = SGLD([weight], lr=0.1, inv_temp=100, grad_bound=1, seed=0)
            >>> from genbounds.derive import Refused
            >>> try:
            ...     optimiser.add_param_group({"params": [torch.ones(1, requires_grad=True)]})
            ... except Refused as refusal:
            ...     print(refusal)
            The bounds are for a fixed set of weights. ...
        """
        if hasattr(self, "_weights"):
            raise Refused("The bounds are for a fixed set of weights. Give them all when the optimiser is made.")
        super().add_param_group(param_group)

    def __getstate__(self) -> dict[str, Any]:
        """The base class would leave the terms out of a copy."""
        attributes = "_grad_bound", "_model", "_weights", "_noise", "_terms", "_left"
        return super().__getstate__() | {name: getattr(self, name) for name in attributes}

    def state_dict(self) -> dict[str, Any]:
        """Give the state, so that a resumed run is charged for all its steps.

        Returns:
            The state of any optimiser, and under "sgld" the terms so far and the state of the noise.

        Example:
            >>> import torch
            >>> from genbounds.nn.information import SGLD
            >>> weight = torch.ones(2, requires_grad=True)
            >>> optimiser = SGLD([weight], lr=0.1, inv_temp=100, grad_bound=1, seed=0)
            >>> weight.square().sum().backward()
            >>> optimiser.step()
            >>> optimiser.state_dict()["sgld"]["terms"]["step_sizes"]
            [0.1]
        """
        ledger = {"version": _VERSION, "grad_bound": self._grad_bound, "noise": self._noise.get_state()}
        terms = {name: list(values) for name, values in self._terms.items()}
        return super().state_dict() | {"sgld": ledger | {"terms": terms, "left": dict(self._left)}}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from a saved state. It is checked first, so a damaged one leaves the optimiser as it was.

        Args:
            state_dict: what `state_dict` gave.

        Raises:
            ValueError: if the state is damaged, or belongs to other weights.
            Refused: if it was saved with another `grad_bound`.

        Example:
            >>> import torch
            >>> from genbounds.nn.information import SGLD
            >>> weight = torch.ones(2, requires_grad=True)
            >>> optimiser = SGLD([weight], lr=0.1, inv_temp=100, grad_bound=1, seed=0)
            >>> weight.square().sum().backward()
            >>> optimiser.step()
            >>> resumed = SGLD([weight], lr=0.1, inv_temp=100, grad_bound=1)
            >>> resumed.load_state_dict(optimiser.state_dict())
            >>> resumed.mi_gap(n=1000) == optimiser.mi_gap(n=1000)
            True
        """
        ledger = state_dict.get("sgld") if isinstance(state_dict, Mapping) else None
        if not isinstance(ledger, Mapping) or type(ledger.get("version")) is not int or ledger["version"] != _VERSION:
            raise ValueError(f"state_dict must be that of an SGLD optimiser, in format version {_VERSION}")
        try:
            validate_state(state_dict, self._watched(), self._noise.device)
        except ValueError as error:
            raise ValueError(f"state_dict is damaged, or belongs to other weights: {error}") from error
        if ledger["grad_bound"] != self._grad_bound:
            raise Refused(f"The saved steps had grad_bound={ledger['grad_bound']}. Resume with the same.")
        super().load_state_dict({key: value for key, value in state_dict.items() if key != "sgld"})
        self._noise.set_state(ledger["noise"].cpu())
        self._terms = {name: list(ledger["terms"][name]) for name in self._terms}
        self._left = dict(ledger["left"])

    def _schedule(self) -> tuple[float, float]:
        settings = {(float(group["lr"]), float(group["inv_temp"])) for group in self.param_groups}
        if len(settings) > 1:
            raise Refused("The bounds take one step size and one noise a step. Give all groups one lr and inv_temp.")
        lr, inv_temp = settings.pop()
        if lr == 0:
            return lr, 0.0
        return lr, math.sqrt(2 * positive("lr", lr) / positive("inv_temp", inv_temp))

    def _gradient_of(self, forecast: Callable[[], Tensor]) -> Sequence[Tensor | None]:
        loss = forecast() if callable(forecast) else None
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            raise TypeError("forecast must be a function with no arguments that returns a loss, as a scalar tensor")
        if not loss.requires_grad:
            return [None] * len(self._weights)
        return torch.autograd.grad(loss, self._weights, allow_unused=True)

    def _clipped(self, gradient: Sequence[Tensor | None], what: str) -> list[Tensor]:
        """A missing gradient is 0, and its weight still gets noise: which are missing may depend on the data."""
        parts = [
            torch.zeros_like(w) if g is None else g.to_dense() for w, g in zip(self._weights, gradient, strict=True)
        ]
        if not math.isfinite(norm := _norm(parts)):
            raise ValueError(f"the {what} has a NaN or an infinity; no step was taken")
        if self._grad_bound is None or norm <= self._grad_bound * _ROUNDING:
            return parts
        return [part * (self._grad_bound * _ROUNDING / norm) for part in parts]

    def _steps(self) -> dict[str, list[float]]:
        self._require_untouched()
        if not self._terms["step_sizes"]:
            raise ValueError("no step has been taken yet, so there is nothing to bound")
        return {name: list(self._terms[name]) for name in ("step_sizes", "noise_stds")}

    def _watched(self) -> dict[str, Tensor]:
        if self._model is not None:
            return dict(self._model.named_parameters()) | dict(self._model.named_buffers())
        given = (w for group in self.param_groups for w in group["params"])
        return {f"parameter {place}": w for place, w in enumerate(given)}

    def _record_weights(self) -> None:
        self._left = {name: tensor.detach().clone() for name, tensor in self._watched().items()}

    def _require_untouched(self) -> None:
        for name, now in self._watched().items():
            if name not in self._left or not torch.equal(now, self._left[name].to(now.device)):
                raise Refused(
                    f"{name} has changed outside SGLD's steps, so it may hold information that no bound counts. "
                    "Load and initialise weights before the optimiser is made, use no second optimiser, and keep "
                    "BatchNorm in eval mode or use GroupNorm."
                )


def _gap(id: str, inputs: dict[str, Any], estimated: tuple[str, ...]) -> Gap:
    positive("sigma", inputs["sigma"])
    return Gap(id, float(catalog.get(id)(train_loss=0.0, **inputs)), estimated, inputs)


def _norm(parts: Sequence[Tensor]) -> float:
    return math.sqrt(sum(in_float64(part).square().sum() for part in parts))
