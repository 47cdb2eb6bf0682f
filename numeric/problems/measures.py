"""The information measures of a learner, which both settings define in the same way."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..arguments import number, positive
from .arguments import NumpyArray, distribution, frozen, labels_of, require_labels


def log(x: NumpyArray) -> NumpyArray:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(x))


def log_sum(logs: NumpyArray, axis: int | None = None) -> NumpyArray:
    from scipy.special import logsumexp

    with np.errstate(divide="ignore"):
        return np.asarray(logsumexp(logs, axis, keepdims=axis is not None))


def divergence(p: NumpyArray, q: NumpyArray, axis: int | tuple[int, ...]) -> NumpyArray:
    """KL(p‖q) along some axes."""
    from scipy.special import rel_entr

    return np.asarray(np.maximum(rel_entr(p, q).sum(axis), 0))


class Measures:
    """The joint law of what a prior may see, of the rest of the data, and of the hypothesis, along axes 0, 1 and 2.

    Laws are held as logarithms: a sample too rare for float64 still decides the leakage and the Rényi divergence.
    Unless a prior is given, the density r is against the marginal of the hypothesis given what a prior may see.
    """

    _example_labels: Any = None  # those of the loss, if it was a data frame
    _hypothesis_labels: Any = None

    def __init__(
        self,
        log_side: NumpyArray,
        log_rest: NumpyArray,
        log_posteriors: NumpyArray,
        risks: NumpyArray,
        train: NumpyArray,
    ) -> None:
        self._log_side, self._log_rest = log_side[:, None, None], log_rest[None, :, None]
        self._log_posteriors, self._train = log_posteriors, train
        self._log_joint = self._log_side + self._log_rest + log_posteriors
        self._joint = np.exp(self._log_joint)
        self._log_marginal = log_sum(self._log_rest + log_posteriors, 1)
        self.risks = frozen(risks)
        """The population loss of each hypothesis."""

    # One row for each outcome of the data.

    @cached_property
    def probabilities(self) -> NumpyArray:
        """The probability of each outcome of the data."""
        return frozen(np.exp(self._log_side + self._log_rest).ravel())

    @cached_property
    def posteriors(self) -> NumpyArray:
        """The learner's distribution at each outcome."""
        return self._rows(np.exp(self._log_posteriors))

    @property
    def train_losses(self) -> NumpyArray:
        """The training loss of each hypothesis at each outcome."""
        return self._rows(self._train)

    def info_density(self, prior: object = None) -> NumpyArray:
        """The information density, log(posterior/prior).

        Args:
            prior: A distribution over the hypotheses. By default it is the learner's marginal.

        Returns:
            A row for each outcome and a column for each hypothesis, with 0 for a pair that cannot occur.

        Raises:
            ValueError: If the prior is not such a distribution, or its pandas labels are not those of the loss's
                columns.

        Example:
            >>> from genbounds import numeric
            >>> problem = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=3)
            >>> problem.info_density()[0].round(3).tolist()
            [0.693, 0.0]
        """
        if prior is None:
            return self._rows(self._density)
        log_prior = log(distribution("prior", prior, self.risks.size, "hypotheses"))
        require_labels("prior", labels_of(prior), self._hypothesis_labels, "hypotheses")
        return self._rows(self._density_against(log_prior))

    def kl(self, prior: object = None) -> NumpyArray:
        """The divergence of the learner's distribution from a prior.

        Args:
            prior: A distribution over the hypotheses. By default it is the learner's marginal.

        Returns:
            That KL divergence at each outcome. It may be infinite.

        Raises:
            ValueError: If the prior is not such a distribution, or its pandas labels are not those of the loss's
                columns.

        Example:
            >>> from genbounds import numeric
            >>> problem = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=3)
            >>> problem.kl([0.25, 0.75]).round(3).tolist()
            [1.386, 1.386, 0.288, 0.288]
        """
        density = self.info_density(prior)
        infinite = np.isinf(density)
        finite_part = np.maximum((self.posteriors * np.where(infinite, 0.0, density)).sum(1), 0)
        return np.asarray(np.where(infinite.any(1), np.inf, finite_part))

    # Means over the data and the hypothesis.

    @property
    def risk(self) -> float:
        """The expected population loss."""
        return self._mean(self.risks)

    @property
    def train_loss(self) -> float:
        """The expected training loss."""
        return self._mean(self._train)

    @property
    def gap(self) -> float:
        """The expected population loss less the expected training loss."""
        return self._mean(self.risks - self._train)

    @property
    def mi_list(self) -> NumpyArray:
        """The information that the hypothesis holds about each position of the data that a prior may not see."""
        raise NotImplementedError

    def kl_moment(self, order: float) -> float:
        """A moment of the divergence of the learner's distribution from its marginal.

        Args:
            order: The order of the moment, above 0.

        Returns:
            `(E kl^order)^(1/order)`.

        Example:
            >>> from genbounds import numeric
            >>> problem = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=3)
            >>> round(problem.kl_moment(2), 3)
            0.693
        """
        return _norm(self.kl(), (self._log_side + self._log_rest).ravel(), positive("order", order))

    def density_moment(self, order: float) -> float:
        """A central moment of the information density, log r.

        Args:
            order: The order of the moment, above 0.

        Returns:
            `(E |log r - E log r|^order)^(1/order)`.

        Example:
            >>> from genbounds import numeric
            >>> problem = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=3)
            >>> round(problem.density_moment(2), 3)
            0.0
        """
        return _norm(abs(self._density - self._information), self._log_joint, positive("order", order))

    def tail_prob(self, threshold: float) -> float:
        """The probability that the information density exceeds a threshold.

        Args:
            threshold: The threshold, in nats.

        Returns:
            That probability. A density within rounding of the threshold counts, so it is never understated.

        Example:
            >>> from genbounds import numeric
            >>> problem = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=3)
            >>> round(problem.tail_prob(0.5), 3), round(problem.tail_prob(1), 3)
            (1.0, 0.0)
        """
        return self._mean(1.0 * (self._density > number("threshold", threshold) - 1e-12))

    def renyi(self, alpha: float) -> float:
        """The Rényi divergence of the joint law from the one in which the hypothesis follows its marginal.

        Args:
            alpha: The order α, above 1.

        Returns:
            `log E r^α / (α - 1)`, where r is the density and the hypothesis is drawn from the marginal.

        Example:
            >>> from genbounds import numeric
            >>> problem = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=3)
            >>> round(problem.renyi(2), 3)
            0.693
        """
        alpha = number("alpha", alpha, low=1)
        return max(0.0, float(log_sum(self._log_joint + (alpha - 1) * self._density)) / (alpha - 1))

    def alpha_mi(self, alpha: float) -> float:
        """Sibson's information between the data and the hypothesis.

        Args:
            alpha: The order α, above 1.

        Returns:
            `log E A^α / (α - 1)` with `A = E_W (E r^α)^(1/α)`. The inner mean is over the data.

        Example:
            >>> from genbounds import numeric
            >>> problem = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=3)
            >>> round(problem.alpha_mi(2), 3)
            0.693
        """
        alpha = number("alpha", alpha, low=1)
        log_a = log_sum(log_sum(self._log_rest + alpha * self._log_posteriors, 1) / alpha, 2)
        return max(0.0, float(log_sum(self._log_side + alpha * log_a)) / (alpha - 1))

    @property
    def leakage(self) -> float:
        """The maximal leakage, `log Σ_w max P(w | data)`, over the data that can occur."""
        likeliest = np.where(self._log_joint > -np.inf, self._log_posteriors, -np.inf).max(1, keepdims=True)
        return max(0.0, float(log_sum(likeliest, 2).max()))

    @cached_property
    def _density(self) -> NumpyArray:
        return self._density_against(self._log_marginal)

    @property
    def _information(self) -> float:
        """The mutual information between the hypothesis and the data that a prior may not see."""
        return max(0.0, self._mean(self._density))

    def _density_against(self, log_prior: NumpyArray) -> NumpyArray:
        zeros = np.zeros(self._log_joint.shape)
        return np.asarray(np.subtract(self._log_posteriors, log_prior, out=zeros, where=self._log_joint > -np.inf))

    def _mean(self, values: NumpyArray) -> float:
        return float(np.clip((self._joint * values).sum(), values.min(), values.max()))

    def _rows(self, values: NumpyArray) -> NumpyArray:
        return frozen(values.reshape(-1, self.risks.size))


def _norm(values: NumpyArray, log_weights: NumpyArray, order: float) -> float:
    """(E values^order)^(1/order)."""
    return float(np.exp(log_sum(log_weights + order * log(values)) / order))
