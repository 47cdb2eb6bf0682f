"""One row of a study: a checkpoint, with the losses and the bounds of its two predictors."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Outcome:
    """The losses and bounds of the posterior, or of the one network drawn from it."""

    train_loss: float
    train_upper: float  # what the bounds use: past the Monte Carlo error and the rounding
    test_loss: float  # on the unpicked half
    divergence: float  # the KL, or the information density of the draw, in nats
    slow: float  # two bounds on the loss of the unpicked half
    fast: float
    lam: float  # of the fast one
    gamma: float
    population: float  # the bound on the population loss, from the smaller of the two


@dataclass(frozen=True)
class Row:
    """One checkpoint of one training. `train_loss`, `test_loss` and `vc` are of SGD's own network, without noise."""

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
