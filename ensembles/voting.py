"""The predictor that a vote's certificate is about."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..numeric.columns import Names
from ..numeric.functions import Floats
from .members import Voter
from .tables import read_inputs
from .weighting import Votes


@dataclass(frozen=True, eq=False, repr=False)
class WeightedVote:
    """The deterministic classifier that `certify_vote` certifies, which is the `predictor` of its certificate.

    Each member casts its weight for one class. The class with the most wins, and a tie goes to the first of them in
    `classes`. The ensemble's own `predict` is another classifier, which averages probabilities with equal weights.
    The members are private copies, so nothing that is done to the ensemble later changes the vote. The constructor
    only holds its arguments and refuses nothing.

    Attributes:
        classes: The user's labels.
        columns: The names of the columns that it was trained with, or None.

    Example:
        >>> import genbounds
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.ensemble import RandomForestClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> forest = RandomForestClassifier(10, max_samples=0.5, random_state=0).fit(X, y)
        >>> genbounds.certify_vote(forest, (X, y)).predictor
        <WeightedVote of 10 members over 3 classes>
    """

    classes: NDArray[Any]
    columns: Names | None
    _width: int
    _dtype: type | None
    _members: tuple[Voter, ...]
    _votes: Votes

    @property
    def weights(self) -> Floats:
        """The weight of each member, in the order of the ensemble's `estimators_`. They sum to 1."""
        return np.asarray(self._votes / self._votes.sum())

    def predict(self, X: Any) -> NDArray[Any]:
        """The class that wins the vote on each row.

        Args:
            X: An array, a sparse matrix or a data frame. Named columns may come in any order.

        Returns:
            One of `classes` for each row.

        Raises:
            ValueError: If X does not have the columns that the ensemble was trained with, or a member refuses it.
            TypeError: If X cannot be read as such a table.

        Example:
            >>> import genbounds
            >>> from sklearn.datasets import load_iris
            >>> from sklearn.ensemble import RandomForestClassifier
            >>> X, y = load_iris(return_X_y=True)
            >>> forest = RandomForestClassifier(10, max_samples=0.5, random_state=0).fit(X, y)
            >>> genbounds.certify_vote(forest, (X, y)).predictor.predict(X[[0, -1]]).tolist()
            [0, 2]
        """
        table = read_inputs(X, self.columns, self._width, self._dtype)
        rows = np.arange(table.shape[0])
        tally = np.zeros((len(rows), len(self.classes)), dtype=np.int64)
        for member, votes in zip(self._members, self._votes, strict=True):
            if votes and len(rows):
                tally[rows, member.predict(table)] += votes
        return np.asarray(self.classes[tally.argmax(axis=1)])

    def __repr__(self) -> str:
        return f"<WeightedVote of {len(self._members):,} members over {len(self.classes):,} classes>"
