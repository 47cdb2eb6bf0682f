"""The list of priors around weights that have seen no data. It depends on the model and on n, and the plan pays for it.

A prior is a setting of a few dials, each with twelve positions. Most dials give a group of parameters its scale of
noise. The others lower the mean of hidden biases, which switches most units of a wide layer off: their noise then never
reaches the output, and the posterior pays only for the units that it switches on.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import Module

from ...laws.gaussian import Gaussian, stochastic_parameters
from ..prior import unit_rms

Number = TypeVar("Number", float, Tensor)

POSITIONS = 12
_LOG2_LEAST_SCALE = -7  # each position doubles the scale, from 1/128 to 16
_OFFSET_STEP = -0.5  # in stds of the bias, from 0 to −5.5
_MOST_DIALS = 14  # a plan can count 2⁵³ priors


@dataclass(frozen=True)
class PriorGrid:
    """Which dial sets each parameter's scale, and each lowered bias's offset. Dial 0 has the last matrix."""

    scale_dials: Mapping[str, int]
    offset_dials: Mapping[str, int]

    @classmethod
    def for_examples(cls, model: Module, n: int) -> "PriorGrid":
        """As many dials as n examples can afford, at log 12 nats each: a second from 400, a third from 1,600."""
        return _with_dials(stochastic_parameters(model), min(1 + math.isqrt(n) // 20, _MOST_DIALS))

    @property
    def n_dials(self) -> int:
        return len({*self.scale_dials.values(), *self.offset_dials.values()})

    @property
    def n_priors(self) -> int:
        return int(POSITIONS**self.n_dials)

    def uniform(self, position: int) -> list[int]:
        """The positions of the prior that has one scale throughout, and is centred on the given weights."""
        return [0 if dial in self.offset_dials.values() else position for dial in range(self.n_dials)]

    def prior(self, model: Module, positions: Sequence[int]) -> Gaussian:
        """One prior of the list. It is a function of the model and of these whole numbers, and of nothing else."""
        if len(positions) != self.n_dials or not all(position in range(POSITIONS) for position in positions):
            raise ValueError(f"a prior needs {self.n_dials} positions from 0 to {POSITIONS - 1}, got {positions}")
        weights = stochastic_parameters(model)
        stds = {name: scale_at(positions[self.scale_dials[name]]) * unit_rms(weights[name]) for name in weights}
        p = Gaussian(model, stds)
        with torch.no_grad():
            for name, mean in p.mean.items():
                if name in self.offset_dials:
                    mean.add_(offset_at(positions[self.offset_dials[name]]) * stds[name])
        return p

    def describe(self, positions: Sequence[int]) -> str:
        """The scale and any offset of each group, which is named by its first parameter."""
        groups: dict[int, str] = {}
        for name, dial in self.scale_dials.items():
            offset = offset_at(positions[self.offset_dials[name]]) if name in self.offset_dials else 0
            groups.setdefault(dial, f"{name} {scale_at(positions[dial]):g}" + (f" at {offset:g} std" if offset else ""))
        return ", ".join(groups.values())


def scale_at(position: Number) -> Number:
    """Against the root mean square of a unit's weights. Training also asks between the positions."""
    scale: Number = 2.0 ** (position + _LOG2_LEAST_SCALE)
    return scale


def offset_at(position: Number) -> Number:
    return _OFFSET_STEP * position


def position_of(scale: float) -> int:
    return min(max(round(math.log2(scale)) - _LOG2_LEAST_SCALE, 0), POSITIONS - 1)


def _with_dials(weights: Mapping[str, Tensor], most: int) -> PriorGrid:
    """The last matrix is the first to get a scale of its own, then the vectors, and then runs of hidden layers."""
    matrices = [name for name, weight in weights.items() if weight.ndim > 1]
    vectors = [name for name in weights if name not in matrices]
    hidden, last = matrices[:-1], matrices[-1:]
    biases = {name: bias for name in hidden if (bias := name.removesuffix("weight") + "bias") in vectors}
    lowered: list[list[str]] = []
    if most == 1 or (most == 2 and not hidden):  # in a short run, a bias's own scale shrinks before the bias can move
        groups = [list(weights)]
    elif most == 2:
        groups = [last, hidden + vectors]
    elif biases and most >= 4 + (len(vectors) > len(biases)):
        others = [name for name in vectors if name not in biases.values()]
        runs = _runs(hidden, (most - 1 - bool(others)) // 3)
        lowered = [[biases[name] for name in run if name in biases] for run in runs]
        groups = [last, others, *runs, *lowered]
    else:
        groups = [last, vectors, *_runs(hidden, most - 1 - bool(vectors))]
    groups, lowered = [group for group in groups if group], [group for group in lowered if group]
    dials = {name: dial for dial, group in enumerate(groups) for name in group}
    offset_dials = {name: dial for dial, group in enumerate(lowered, len(groups)) for name in group}
    return PriorGrid({name: dials[name] for name in weights}, offset_dials)


def _runs(names: list[str], most: int) -> list[list[str]]:
    """At most this many runs of neighbours, of nearly one length."""
    count = min(len(names), most)
    return [names[len(names) * run // count : len(names) * (run + 1) // count] for run in range(count)]
