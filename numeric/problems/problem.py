"""A loss table, a data distribution, a sample size and a learner."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from ...derive.kernel import expect
from ..bound import Bound
from .arguments import Array, distribution, frozen, real, table, whole
from .feeding import supplied_inputs
from .measures import Measures, divergence, log, log_sum
from .samples import Samples
from .subgaussian import subgaussian_constant
from .subset import SubsetProblem

Learner = Callable[[tuple[int, ...]], Any]


@dataclass(frozen=True)
class _ByTrainingLoss:
    """A learner that maps the training losses of all samples, at once, to the logs of its distributions."""

    log_posteriors: Callable[[Array], Array]


class FiniteProblem(Measures):
    """A learning problem whose every quantity is found by enumeration, in float64 and in nats.

    `loss` has a row for each example and a column for each hypothesis, and `data` holds each example's probability.
    `learner` maps a sample, a tuple of n row numbers, to a column number or to a distribution over the columns. With
    `symmetric` it is shown the sorted sample, and an outcome is a type, so that a much larger n is within reach.
    """

    def __init__(
        self, loss: object, data: object, n: int, learner: Learner | _ByTrainingLoss, *, symmetric: bool = False
    ) -> None:
        self.loss = table("loss", loss)
        examples, hypotheses = self.loss.shape
        self.data, self.n = distribution("data", data, examples, "examples"), whole("n", n)
        expect(symmetric, bool, "symmetric")
        if not (callable(learner) or isinstance(learner, _ByTrainingLoss)):
            raise TypeError(
                f"learner must be a function of a sample, not {learner!r:.60}; see also FiniteProblem.erm and .gibbs"
            )
        self._samples = Samples(examples, self.n, symmetric)
        width = max(examples, hypotheses, self.n if callable(learner) else 1)
        self._samples.require_enumerable(width, "types of sample" if symmetric else "samples")
        train = np.clip(self.counts @ self.loss / self.n, self.loss.min(0), self.loss.max(0))
        log_posteriors = self._run(learner) if callable(learner) else learner.log_posteriors(train)
        log_probabilities = self._samples.log_probabilities(self.data)
        super().__init__(np.zeros(1), log_probabilities, log_posteriors[None], self.data @ self.loss, train[None])

    @classmethod
    def erm(cls, loss: object, data: object, n: int) -> FiniteProblem:
        """The learner returns the first hypothesis of least training loss."""

        def first_minimiser(train: Array) -> Array:
            tied = train <= train.min(1, keepdims=True) + 1e-14 * abs(train).max(1, keepdims=True)
            return log(1.0 * (tied.argmax(1)[:, None] == np.arange(train.shape[1])))

        return cls(loss, data, n, _ByTrainingLoss(first_minimiser), symmetric=True)

    @classmethod
    def gibbs(cls, loss: object, data: object, n: int, inv_temp: float, prior: object = None) -> FiniteProblem:
        """The learner draws in proportion to prior × exp(-inv_temp × training loss), by default from a flat prior."""
        rate, hypotheses = real("inv_temp", inv_temp), table("loss", loss).shape[1]
        log_prior = 0.0 if prior is None else log(distribution("prior", prior, hypotheses, "hypotheses"))

        def tilted(train: Array) -> Array:
            best = (np.min if rate > 0 else np.max)(train, 1, keepdims=True)
            logits = log_prior - rate * (train - best)
            return np.asarray(logits - log_sum(logits, 1))

        return cls(loss, data, n, _ByTrainingLoss(tilted), symmetric=True)

    @property
    def counts(self) -> Array:
        """How often each example occurs in each outcome. Samples are listed in lexicographic order."""
        return self._samples.counts

    @property
    def mi(self) -> float:
        """I(W; Z)."""
        return self._information

    @cached_property
    def mi_list(self) -> Array:
        """I(W; Z_i) for each i."""
        joint = self._joint[0]
        if self._samples.by_type:
            return np.broadcast_to(_information(self.counts.T @ joint / self.n), self.n)
        letters = np.arange(self.data.size)[:, None]
        return frozen(np.array([_information((letters == column) @ joint) for column in self._samples.entries.T]))

    @cached_property
    def sigma(self) -> float:
        """A sub-Gaussian constant for every hypothesis: at most half the range, and within 0.1% of the least."""
        return max(float(subgaussian_constant(self.data, column)) for column in self.loss.T)

    @cached_property
    def subset(self) -> SubsetProblem:
        """The same problem in the random-subset setting, which has `cmi` and the other conditional measures."""
        return SubsetProblem(self.loss, self.data, self._samples, self._log_posteriors[0])

    def inputs(self, bound: Bound, /, **given: Any) -> dict[str, Any]:
        """`given`, and those other inputs of a bound that the problem determines: bound(**problem.inputs(bound)).

        An input that depends on the data has a row for each outcome, and one that depends on the hypothesis a column
        for each. Divergences are from the learner's marginal. A loss that the bound does not allow is refused.
        """
        expect(bound, Bound, "bound")
        return supplied_inputs(self, bound, given)

    def __repr__(self) -> str:
        return f"FiniteProblem({self.data.size} examples, {self.risks.size} hypotheses, n = {self.n})"

    def _run(self, learner: Learner) -> Array:
        hypotheses = self.loss.shape[1]
        posteriors = np.zeros((len(self.counts), hypotheses))
        for row, entries in zip(posteriors, self._samples.entries, strict=True):
            output = learner(sample := tuple(entries.tolist()))
            if not isinstance(output, Integral):
                row[:] = distribution(f"the learner's output on {sample!r:.60}", output, hypotheses, "hypotheses")
            elif 0 <= int(output) < hypotheses:
                row[int(output)] = 1
            else:
                raise ValueError(
                    f"the learner returns {output} on {sample!r:.60}; the hypotheses are 0 to {hypotheses - 1}"
                )
        return log(posteriors)


def _information(joint: Array) -> Array:
    product = joint.sum(0) * joint.sum(1, keepdims=True)
    return divergence(joint, np.maximum(product, np.finfo(float).tiny), (0, 1))
