"""One row of a study: a checkpoint, with the losses and the bounds of its two predictors."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    """The losses and bounds of the posterior, or of the one network drawn from it.

    It is a plain record, and refuses nothing.

    Attributes:
        train_loss: The loss on the picked half.
        train_upper: What the bounds use in its place, which allows for Monte Carlo error and rounding.
        test_loss: The loss on the unpicked half.
        divergence: The KL divergence, or the information density of the draw, in nats.
        slow: The slow-rate bound on the loss of the unpicked half.
        fast: The fast-rate bound on the same loss.
        lam: The λ of the fast rate.
        gamma: The γ of the fast rate.
        population: The bound on the population loss, from the smaller of the two.

    Example:
        >>> import torch
        >>> from genbounds.nn import subsets
        >>> y = torch.arange(100) % 2
        >>> x = torch.linspace(1, 2, 100)[:, None] * (2 * y[:, None] - 1)
        >>> study = subsets.study(torch.nn.Linear(1, 2), (x, y), steps=2, slack=0.2)
        >>> outcome = study.best.single_draw
        >>> outcome.train_loss <= outcome.train_upper <= outcome.slow
        True
    """

    train_loss: float
    train_upper: float
    test_loss: float
    divergence: float
    slow: float
    fast: float
    lam: float
    gamma: float
    population: float


@dataclass(frozen=True)
class Row:
    """One checkpoint of one training. It is a plain record, and refuses nothing.

    Attributes:
        n: The size of a half.
        random_labels: The probability with which a label was replaced.
        steps: The steps of SGD so far.
        batch_size: The size of a batch.
        posterior_std: The standard deviation of the posterior's noise.
        prior_std: That of the prior's.
        train_loss: The loss of SGD's own network, without noise, on the picked half.
        test_loss: Its loss on the unpicked half.
        pac_bayes: The losses and bounds of the posterior.
        single_draw: Those of the one network that was drawn from it.
        vc: The VC bound of SGD's own network, if a dimension was given. It costs its own δ.

    Example:
        >>> import torch
        >>> from genbounds.nn import subsets
        >>> y = torch.arange(100) % 2
        >>> x = torch.linspace(1, 2, 100)[:, None] * (2 * y[:, None] - 1)
        >>> study = subsets.study(torch.nn.Linear(1, 2), (x, y), steps=2, slack=0.2)
        >>> row = study.rows[0]
        >>> row.value == min(row.pac_bayes.population, row.single_draw.population)
        True
    """

    n: int
    random_labels: float
    steps: int
    batch_size: int
    posterior_std: float
    prior_std: float
    train_loss: float
    test_loss: float
    pac_bayes: Outcome
    single_draw: Outcome
    vc: float | None

    @property
    def value(self) -> float:
        """The smaller bound on a population loss."""
        return min(self.pac_bayes.population, self.single_draw.population)

    @property
    def kind(self) -> str:
        """Whose loss `value` bounds."""
        return "pac-bayes" if self.value == self.pac_bayes.population else "single-draw"
