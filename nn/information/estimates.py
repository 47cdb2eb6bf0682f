"""What repeated trainings say about a learner: plug-in information, and the catalogue's bounds evaluated at it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ... import catalog
from ...numeric.arguments import integer
from ...numeric.estimators import plug_in_information
from ...numeric.functions import Array

CAVEAT = "Plug-in estimates of bounds on the expected gap. They are not certificates."

# The catalogue derives cmi_samplewise for the information in W. That the predictions or the losses of one pair may
# stand in for W there, at each supersample, is quoted from Harutyunyan et al. 2021.
_CITED = ("fcmi", "ecmi")
_JACKKNIFE_GROUPS = 10


@dataclass(frozen=True)
class EstimatedBound:
    """A bound on the expected risk with estimates in place of its inputs, so it holds at no stated confidence.

    It is a plain record, which refuses nothing.

    Attributes:
        risk: the value of the bound.
        gap: `risk` less the training loss.
        standard_error: that of the gap, over supersamples, or None if there is only one.
        status: whether the inequality is "derived" or "cited".

    Example:
        >>> import numpy as np
        >>> from genbounds.nn import information
        >>> x = np.linspace(-1, 1, 40)[:, None]
        >>> def learner(x, y, seed):  # it ignores its sample, and so reveals nothing
        ...     return lambda inputs: inputs[:, 0] > 0
        >>> result = information.estimate(learner, (x, x[:, 0] > 0), n=5, supersamples=2, trainings=20)
        >>> result.bounds["fcmi_samplewise"].status
        'derived'
    """

    risk: float
    gap: float
    standard_error: float | None
    status: str


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """What repeated trainings say about a learner. It is a plain record, which refuses nothing.

    Attributes:
        predictions: the class predicted for both examples of each pair, of shape (supersamples, trainings, n, 2).
        losses: the loss of each prediction, of the same shape.
        coins: which example of each pair was trained on, of shape (supersamples, trainings, n).

    Example:
        >>> import numpy as np
        >>> from genbounds.nn import information
        >>> x = np.linspace(-1, 1, 40)[:, None]
        >>> def learner(x, y, seed):  # it ignores its sample, and so reveals nothing
        ...     return lambda inputs: inputs[:, 0] > 0
        >>> result = information.estimate(learner, (x, x[:, 0] > 0), n=5, supersamples=2, trainings=20)
        >>> result
        <Estimate at n=5 from 2 × 20 trainings; not a certificate>
    """

    predictions: Array
    losses: Array
    coins: Array

    @property
    def supersamples(self) -> int:
        """The number of supersamples."""
        return int(self.coins.shape[0])

    @property
    def trainings(self) -> int:
        """The number of trainings for each supersample."""
        return int(self.coins.shape[1])

    @property
    def n(self) -> int:
        """The number of examples that each training saw."""
        return int(self.coins.shape[2])

    @property
    def train_loss(self) -> float:
        """The mean loss on the examples that were picked for training."""
        return float(self._mean_losses(self.coins).mean())

    @property
    def test_loss(self) -> float:
        """The mean loss on the examples that were not picked."""
        return float(self._mean_losses(1 - self.coins).mean())

    @property
    def gap(self) -> float:
        """The measured gap, which is the test loss less the training loss."""
        return self.test_loss - self.train_loss

    @cached_property
    def fcmi(self) -> Array:
        """I(the two predictions of pair i; S_i), with a row for each supersample."""
        return _by_supersample(self.predictions, self.coins)

    @cached_property
    def ecmi(self) -> Array:
        """I(the two losses of pair i; S_i), with a row for each supersample."""
        return _by_supersample(self.losses, self.coins)

    @property
    def pooled_ecmi(self) -> float:
        """I(the two losses of a random pair; its coin), not given the supersample."""
        return _pooled(self.losses, self.coins)

    @cached_property
    def bounds(self) -> Mapping[str, EstimatedBound]:
        """`fcmi` and `ecmi` take the root at each supersample. The other keys are the catalogue's ids."""
        everything = np.arange(self.supersamples)
        train_loss, risks = self._risks(everything)
        groups = np.array_split(everything, min(self.supersamples, _JACKKNIFE_GROUPS))
        leave_one_out = [self._risks(np.delete(everything, group)) for group in groups if len(groups) > 1]
        bounds = {}
        for id, risk in risks.items():
            gaps = [others[id] - loss for loss, others in leave_one_out]
            error = float(np.std(gaps) * np.sqrt(len(gaps) - 1)) if gaps else None  # the jackknife's
            bounds[id] = EstimatedBound(risk, risk - train_loss, error, "cited" if id in _CITED else "derived")
        return bounds

    @cached_property
    def floor(self) -> float:
        """The gap of `fcmi` with each training's coins given to the next. The truth is then 0, so this is all bias."""
        return disintegrated_bound(0.0, _by_supersample(self.predictions, np.roll(self.coins, 1, axis=1)))

    def first(self, trainings: int) -> "Estimate":
        """Give the estimate that fewer trainings would have given.

        Args:
            trainings: how many to keep for each supersample.

        Returns:
            A new estimate.

        Raises:
            ValueError: if `trainings` is below 2, or more than were done.

        Example:
            >>> import numpy as np
            >>> from genbounds.nn import information
            >>> x = np.linspace(-1, 1, 40)[:, None]
            >>> def learner(x, y, seed):  # it ignores its sample, and so reveals nothing
            ...     return lambda inputs: inputs[:, 0] > 0
            >>> result = information.estimate(learner, (x, x[:, 0] > 0), n=5, supersamples=2, trainings=20)
            >>> result.first(10).trainings
            10
        """
        if integer("trainings", trainings, minimum=2) > self.trainings:
            raise ValueError(f"trainings must be at most the {self.trainings} that were done, got {trainings}")
        return Estimate(self.predictions[:, :trainings], self.losses[:, :trainings], self.coins[:, :trainings])

    def to_dict(self) -> dict[str, Any]:
        """Summarise the estimate as data that JSON can hold.

        Returns:
            The sizes, the mean losses, the floor and the bounds, without the tables.

        Example:
            >>> import numpy as np
            >>> from genbounds.nn import information
            >>> x = np.linspace(-1, 1, 40)[:, None]
            >>> def learner(x, y, seed):  # it ignores its sample, and so reveals nothing
            ...     return lambda inputs: inputs[:, 0] > 0
            >>> result = information.estimate(learner, (x, x[:, 0] > 0), n=5, supersamples=2, trainings=20)
            >>> result.to_dict()["n"]
            5
        """
        fields = "n", "supersamples", "trainings", "train_loss", "test_loss", "gap", "floor"
        bounds = {id: asdict(bound) for id, bound in self.bounds.items()}
        return {"kind": "estimate"} | {name: getattr(self, name) for name in fields} | {"bounds": bounds}

    def __str__(self) -> str:
        return "\n".join(
            [
                CAVEAT,
                f"n = {self.n}, {self.supersamples} supersamples × {self.trainings} trainings",
                f"{'measured gap':<17}{self.gap:.4f}  (training loss {self.train_loss:.4f})",
                *(
                    f"{id:<17}{bound.gap:.4f}" + (f" ± {bound.standard_error:.4f}" if self.supersamples > 1 else "")
                    for id, bound in self.bounds.items()
                ),
                f"{'floor of fcmi':<17}{self.floor:.4f}",
            ]
        )

    def __repr__(self) -> str:
        return f"<Estimate at n={self.n} from {self.supersamples} × {self.trainings} trainings; not a certificate>"

    def _mean_losses(self, sides: Array) -> Array:
        return np.asarray(np.where(sides, self.losses[..., 1], self.losses[..., 0]).mean((1, 2)))

    def _risks(self, rows: Array) -> tuple[float, dict[str, float]]:
        """The training loss and each bound, from some of the supersamples."""
        train_loss = float(self._mean_losses(self.coins)[rows].mean())
        # One value for all pairs. It is each pair's own once the learner shuffles its sample, which changes no risk.
        fcmi, ecmi = self.fcmi[rows].mean(), _pooled(self.losses[rows], self.coins[rows])
        terms = {"fcmi_samplewise": fcmi, "ecmi_samplewise": ecmi, "ecmi_binary_kl": ecmi}
        return train_loss, {
            "fcmi": disintegrated_bound(train_loss, self.fcmi[rows]),
            "ecmi": disintegrated_bound(train_loss, self.ecmi[rows]),
            **{id: float(catalog.get(id)(train_loss=train_loss, mi_list=[term])) for id, term in terms.items()},
        }


def _by_supersample(observed: Array, coins: Array) -> Array:
    return np.stack([plug_in_information(*supersample) for supersample in zip(observed, coins, strict=True)])


def _pooled(observed: Array, coins: Array) -> float:
    return float(plug_in_information(observed.reshape(-1, 1, 2), coins.reshape(-1, 1))[0])


def disintegrated_bound(train_loss: float, table: Array) -> float:
    """The bound with a root for each pair and each supersample, which are the table's columns and rows."""
    weights = np.full(len(table), 1 / len(table))
    return float(catalog.get("cmi_samplewise")(train_loss=train_loss, mi_table=table, weights=weights))
