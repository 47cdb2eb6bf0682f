"""The random-subset setting of a finite problem."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from .arguments import NumpyArray, frozen, labels_of, require_labels, table
from .measures import Measures, divergence
from .samples import Samples


class SubsetProblem(Measures):
    """A finite problem in the random-subset setting. `FiniteProblem.subset` makes one.

    Fair coins S pick one example from each of n pairs, and the learner sees the picked ones. An outcome is a
    supersample with a value of the coins, and every measure is conditional on the supersample.

    Args:
        loss: A table with a row for each example and a column for each hypothesis.
        data: The probability of each example.
        samples: The samples that the learner can be shown.
        log_posteriors: The log of the learner's distribution on each of them.

    Raises:
        ValueError: If the enumeration would need more than 20,000,000 entries.

    Example:
        >>> from genbounds import numeric
        >>> subset = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=1).subset
        >>> round(subset.cmi, 3), round(subset.test_loss, 3)
        (0.347, 0.5)
    """

    def __init__(self, loss: NumpyArray, data: NumpyArray, samples: Samples, log_posteriors: NumpyArray) -> None:
        examples, n = data.size, samples.n
        pairs = Samples(examples**2, n, samples.by_type)
        supersample = "supersample type" if samples.by_type else "supersample"
        what = f"pairs of a {supersample} and a choice of the coins"
        pairs.require_enumerable(max(loss.shape[1], n, examples**2 >> n), what, coins=n)
        self._loss, self._by_type = loss, samples.by_type
        self._halves = np.divmod(pairs.entries, examples)
        self._coins = Samples(2, n, by_type=False).entries
        first, second = (half[:, None] for half in self._halves)
        picked = samples.rows(np.where(self._coins, second, first))
        unpicked = samples.rows(np.where(self._coins, first, second))
        mean_losses = samples.counts @ loss / n
        self._test = mean_losses[unpicked]
        super().__init__(
            pairs.log_probabilities(np.outer(data, data).ravel()),
            np.full(2**n, -n * np.log(2)),
            log_posteriors[picked],
            data @ loss,
            mean_losses[picked],
        )

    @property
    def n(self) -> int:
        """The number of pairs."""
        return int(self._coins.shape[1])

    @property
    def test_losses(self) -> NumpyArray:
        """The loss of each hypothesis on the unpicked examples, at each outcome."""
        return self._rows(self._test)

    @property
    def test_loss(self) -> float:
        """The expected loss on the unpicked examples."""
        return self._mean(self._test)

    @property
    def cmi(self) -> float:
        """The conditional mutual information, `I(W; S | supersample)`."""
        return self._information

    @property
    def weights(self) -> NumpyArray:
        """The probability of each row of `mi_table`."""
        return np.asarray(np.exp(self._log_side).ravel())

    @cached_property
    def mi_table(self) -> NumpyArray:
        """The information I(W; S_i) at each value of the supersample, with a column for each pair."""
        return frozen(np.stack([_coin_information(self._given_coin(i)) for i in range(self.n)], axis=1))

    @property
    def mi_list(self) -> NumpyArray:
        """The information `I(W; S_i | supersample)` for each pair i."""
        return self._over_pairs(self.weights @ self.mi_table)

    def pointwise(self) -> dict[str, NumpyArray]:
        """How far each coin is from fair, at each value of the supersample and of the hypothesis.

        Returns:
            `mi_table`, which holds the KL divergence of each coin's law from a fair one, and `weights`, which holds the
            probability of each of its rows.

        Example:
            >>> from genbounds import numeric
            >>> subset = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=1).subset
            >>> table = subset.pointwise()
            >>> (table["weights"] @ table["mi_table"]).round(3).tolist()
            [0.347]
        """
        marginal = np.exp(self._log_marginal)
        possible = marginal > 0
        coins = (self._given_coin(i) / np.where(possible, 2 * marginal, 1.0) for i in range(self.n))
        columns = [divergence(coin, np.array(0.5), 1).ravel() for coin in coins]
        return {"mi_table": np.stack(columns, axis=1), "weights": (np.exp(self._log_side) * marginal).ravel()}

    def ecmi_list(self, *, conditional: bool = True) -> NumpyArray:
        """The information that the two losses of each pair, in supersample order, hold about its coin.

        Args:
            conditional: Whether the information is conditional on the supersample.

        Returns:
            One value for each pair.

        Example:
            >>> from genbounds import numeric
            >>> subset = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=1).subset
            >>> subset.ecmi_list().round(3).tolist()
            [0.347]
        """
        if conditional:
            return self._revealed_given_supersample(self._loss)
        observations = _pair_codes(self._loss)
        kinds = observations.max() + 1
        laws = [self._law_given_coin(self._observed(observations, i), i, kinds) for i in range(self.n)]
        return _coin_information(self._over_pairs(np.array(laws)))

    def fcmi_list(self, predictions: object) -> NumpyArray:
        """The information that the two predictions of each pair hold about its coin, given the supersample.

        Args:
            predictions: What each hypothesis predicts on each example, in a table shaped like the loss.

        Returns:
            One value for each pair.

        Raises:
            ValueError: If the table's shape, or its pandas labels, are not those of the loss.

        Example:
            >>> from genbounds import numeric
            >>> subset = numeric.FiniteProblem.erm([[0, 1], [1, 0]], [0.5, 0.5], n=1).subset
            >>> subset.fcmi_list([[0, 1], [0, 1]]).round(3).tolist()
            [0.347]
        """
        seen = table("predictions", predictions)
        if seen.shape != self._loss.shape:
            raise ValueError(f"predictions has shape {seen.shape}; it must have the loss's shape, {self._loss.shape}")
        require_labels("predictions", labels_of(predictions, 0), self._example_labels, "examples")
        require_labels("predictions", labels_of(predictions, 1), self._hypothesis_labels, "hypotheses")
        return self._revealed_given_supersample(seen)

    def _given_coin(self, i: int) -> NumpyArray:
        """P(W | supersample, S_i), with the coin along axis 1."""
        posteriors = self.posteriors.reshape(self._joint.shape)
        return np.stack([posteriors[:, self._coins[:, i] == bit].mean(1) for bit in (0, 1)], axis=1)

    def _over_pairs(self, values: NumpyArray) -> NumpyArray:
        """A type lists its pairs in sorted order. In the supersample every order is as likely, so average over it."""
        return np.broadcast_to(values.mean(0), values.shape).copy() if self._by_type else values

    def _revealed_given_supersample(self, seen: NumpyArray) -> NumpyArray:
        """I(the two entries of `seen` at pair i; S_i | supersample), for each i."""
        observations, informations = _pair_codes(seen), []
        for i in range(self.n):
            observed = self._observed(observations, i)
            # The value of the supersample is part of what is observed.
            with_supersample = observed + observations.size * np.arange(len(observed))[:, None]
            renumbered = np.unique(with_supersample, return_inverse=True)[1]
            informations.append(_coin_information(self._law_given_coin(renumbered, i)))
        return self._over_pairs(np.array(informations))

    def _observed(self, observations: NumpyArray, i: int) -> NumpyArray:
        """What is observed of pair i, for each supersample and hypothesis."""
        first, second = self._halves
        return np.asarray(observations[first[:, i], second[:, i]])

    def _law_given_coin(self, observed: NumpyArray, i: int, kinds: int = 0) -> NumpyArray:
        """The law of the observation given each side of coin i, with at least `kinds` columns."""
        joint = np.exp(self._log_side) * self._given_coin(i)
        return np.stack([np.bincount(observed.ravel(), joint[:, bit].ravel(), kinds) for bit in (0, 1)])


def _pair_codes(seen: NumpyArray) -> NumpyArray:
    """A number for what each hypothesis shows on each ordered pair of examples. Equal observations share one."""
    codes = np.unique(seen, return_inverse=True)[1].reshape(seen.shape)
    both = codes[:, None] * codes.size + codes
    return np.unique(both, return_inverse=True)[1].reshape(both.shape)


def _coin_information(given_coin: NumpyArray) -> NumpyArray:
    """I(X; S) for a fair coin S, from the laws of X given each side, which run along the last two axes."""
    # Halving a denormal can give 0, which would make the divergence infinite.
    mixture = np.maximum(given_coin.mean(-2, keepdims=True), np.finfo(float).tiny)
    return divergence(given_coin, mixture, (-2, -1)) / 2
