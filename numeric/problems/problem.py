"""A loss table, a data distribution, a sample size and a learner."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from ...derive.kernel import expect
from ..arguments import integer, number
from ..bound import Bound
from .arguments import NumpyArray, distribution, frozen, labels_of, require_labels, table
from .feeding import constants, setting_for, supplied_inputs
from .measures import Measures, divergence, log, log_sum
from .samples import Samples
from .subgaussian import subgaussian_constant
from .subset import SubsetProblem

Learner = Callable[[tuple[int, ...]], Any]


@dataclass(frozen=True)
class _ByTrainingLoss:
    """A learner that maps the training losses of all samples, at once, to the logs of its distributions."""

    log_posteriors: Callable[[NumpyArray], NumpyArray]


class FiniteProblem(Measures):
    """A learning problem whose every quantity is found by enumeration, in float64 and in nats.

    Args:
        loss: A table with a row for each example and a column for each hypothesis.
        data: The probability of each example.
        n: The size of the sample.
        learner: A function from a sample, which is a tuple of n row numbers, to a column number or to a distribution
            over the columns.
        symmetric: Whether the learner ignores the order of the sample. It is then shown the sorted sample, and an
            outcome is a vector of counts, so that a much larger n is within reach.

    Attributes:
        risks: The population loss of each hypothesis.

    Raises:
        TypeError: If an argument is of the wrong type.
        ValueError: If the tables do not fit together, their pandas labels disagree, or the enumeration would need more
            than 20,000,000 entries.

    Example:
        >>> from genbounds import numeric
        >>> problem = numeric.FiniteProblem([[0, 1], [1, 0]], [0.5, 0.5], 3, lambda sample: sample[0])
        >>> round(problem.gap, 3), problem.mi_list.round(3).tolist()
        (0.167, [0.693, 0.0, 0.0])
    """

    def __init__(
        self, loss: object, data: object, n: int, learner: Learner | _ByTrainingLoss, *, symmetric: bool = False
    ) -> None:
        self.loss = table("loss", loss)
        examples, hypotheses = self.loss.shape
        self._example_labels, self._hypothesis_labels = labels_of(loss, 0), labels_of(loss, 1)
        self.data, self.n = distribution("data", data, examples, "examples"), integer("n", n)
        require_labels("data", labels_of(data), self._example_labels, "examples")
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
        """The problem whose learner returns the first hypothesis of least training loss.

        Args:
            loss: A table with a row for each example and a column for each hypothesis.
            data: The probability of each example.
            n: The size of the sample.

        Returns:
            The problem, with an outcome for each vector of counts.

        Example:
            >>> from genbounds import numeric
            >>> problem = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=3)
            >>> round(problem.train_loss, 3), round(problem.risk, 3)
            (0.25, 0.5)
        """

        def first_minimiser(train: NumpyArray) -> NumpyArray:
            tied = train <= train.min(1, keepdims=True) + 1e-14 * abs(train).max(1, keepdims=True)
            return log(1.0 * (tied.argmax(1)[:, None] == np.arange(train.shape[1])))

        return cls(loss, data, n, _ByTrainingLoss(first_minimiser), symmetric=True)

    @classmethod
    def gibbs(cls, loss: object, data: object, n: int, inv_temp: float, prior: object = None) -> FiniteProblem:
        """The problem whose learner draws in proportion to prior × exp(-inv_temp × training loss).

        Args:
            loss: A table with a row for each example and a column for each hypothesis.
            data: The probability of each example.
            n: The size of the sample.
            inv_temp: The inverse temperature.
            prior: A distribution over the hypotheses. By default it is uniform.

        Returns:
            The problem, with an outcome for each vector of counts.

        Example:
            >>> from genbounds import numeric
            >>> problem = numeric.FiniteProblem.gibbs([[0, 1], [1, 0]], [0.5, 0.5], n=1, inv_temp=1)
            >>> problem.posteriors[0].round(3).tolist()
            [0.731, 0.269]
        """
        rate, hypotheses = number("inv_temp", inv_temp), table("loss", loss).shape[1]
        log_prior = 0.0 if prior is None else log(distribution("prior", prior, hypotheses, "hypotheses"))
        require_labels("prior", labels_of(prior), labels_of(loss, 1), "hypotheses")

        def tilted(train: NumpyArray) -> NumpyArray:
            best = train.min(1, keepdims=True) if rate > 0 else train.max(1, keepdims=True)
            logits = log_prior - rate * (train - best)
            return np.asarray(logits - log_sum(logits, 1))

        return cls(loss, data, n, _ByTrainingLoss(tilted), symmetric=True)

    @property
    def counts(self) -> NumpyArray:
        """How often each example occurs in each outcome. Samples are listed in lexicographic order."""
        return self._samples.counts

    @property
    def mi(self) -> float:
        """The mutual information I(W; Z) between the hypothesis and the sample."""
        return self._information

    @cached_property
    def mi_list(self) -> NumpyArray:
        """The information I(W; Z_i) that the hypothesis holds about each position i of the sample."""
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
        subset = SubsetProblem(self.loss, self.data, self._samples, self._log_posteriors[0])
        subset._example_labels, subset._hypothesis_labels = self._example_labels, self._hypothesis_labels
        return subset

    def inputs(self, bound: Bound, /, **given: Any) -> dict[str, Any]:
        """The inputs of a bound that the problem determines, for use as `bound(**problem.inputs(bound))`.

        An input is recognised by its term, whatever it is called. The learner stands for every posterior, and its
        marginal for every prior. The name of a measure, such as `renyi`, is believed of a parameter or a statistic, and
        of a term that equals that measure in seeded finite worlds. The bound's premises are not checked.

        Args:
            bound: A compiled bound.
            **given: Further inputs. They are passed on, and take the place of any that the problem has.

        Returns:
            Those given and those found. One that depends on the data has a row for each outcome, and one that depends
            on the hypothesis has a column for each.

        Raises:
            TypeError: If a measure depends on an order or a threshold that is not given.
            ValueError: If the bound splits its sample, or does not allow this loss.

        Example:
            >>> from genbounds import catalog, numeric
            >>> problem = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=3)
            >>> inputs = problem.inputs(catalog.get("mi_average"))
            >>> {name: round(value, 3) for name, value in inputs.items()}
            {'n': 3, 'train_loss': 0.25, 'mi': 0.693, 'sigma': 0.5}
        """
        expect(bound, Bound, "bound")
        setting = setting_for(bound, self.loss)
        if setting is None:
            return given
        source = self.subset if setting.paired_samples else self
        known = constants(bound, setting, self.n, self.loss, lambda: self.sigma)
        return supplied_inputs(bound, setting, source, known, given) | given

    def __repr__(self) -> str:
        return f"FiniteProblem({self.data.size} examples, {self.risks.size} hypotheses, n = {self.n})"

    def _run(self, learner: Learner) -> NumpyArray:
        """The log of the learner's distribution on each sample."""
        hypotheses = self.loss.shape[1]
        posteriors = np.zeros((len(self.counts), hypotheses))
        for row, entries in zip(posteriors, self._samples.entries, strict=True):
            sample = tuple(entries.tolist())
            output = learner(sample)
            if not isinstance(output, Integral):
                name = f"the learner's output on {sample!r:.60}"
                row[:] = distribution(name, output, hypotheses, "hypotheses")
                require_labels(name, labels_of(output), self._hypothesis_labels, "hypotheses")
            elif 0 <= int(output) < hypotheses:
                row[int(output)] = 1
            else:
                raise ValueError(
                    f"the learner returns {output} on {sample!r:.60}; the hypotheses are 0 to {hypotheses - 1}"
                )
        return log(posteriors)


def _information(joint: NumpyArray) -> NumpyArray:
    """The mutual information between the row and the column of a joint law."""
    product = joint.sum(0) * joint.sum(1, keepdims=True)
    return divergence(joint, np.maximum(product, np.finfo(float).tiny), (0, 1))
