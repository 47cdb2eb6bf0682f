"""Linear classifiers in a kernel's feature space, and how to train them.

The theorems allow no offset b, so the feature space gets one more, constant feature: the kernel becomes k + offset.
The function Σ coef_i k(x_i, ·) + b is then an inner product with a vector of squared length coefᵀ K coef + b²/offset.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..numeric.columns import Names
from ..numeric.functions import Floats
from .arguments import matrix

_BLOCK = 2**22  # kernel values at a time
_SWEEPS = 100  # a solver may stop early, since the bounds hold for every vector


@dataclass(frozen=True)
class Machine:
    """Σ coef_i k(x_i, ·) + intercept, with its `expansion` Σ coef_i k(x_i, x_j) on every example j."""

    coef: Floats  # one for each example
    intercept: float
    expansion: Floats

    @property
    def scores(self) -> Floats:
        return self.expansion + self.intercept

    def inner(self, other: Machine, offset: float) -> float:
        return float(self.coef @ other.expansion + self.intercept * other.intercept / offset)

    def plus(self, factor: float, other: Machine) -> Machine:
        return Machine(
            self.coef + factor * other.coef,
            self.intercept + factor * other.intercept,
            self.expansion + factor * other.expansion,
        )

    @staticmethod
    def zero(examples: int) -> Machine:
        return Machine(np.zeros(examples), 0.0, np.zeros(examples))

    @staticmethod
    def of(columns: Floats, coef: Floats, intercept: float) -> Machine:
        """From coefficients of the first examples, and their columns of the Gram matrix."""
        return Machine(np.pad(coef, (0, len(columns) - len(coef))), intercept, columns @ coef)


def train(columns: Floats, y: Floats, cost: float) -> Machine:
    """The SVM of the first examples, whose columns of the Gram matrix are given."""
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVC

    count = columns.shape[1]
    coef = np.zeros(count)
    if (y[:count] == y[0]).all():
        return Machine.of(columns, coef, float(y[0]))
    with config_context(assume_finite=True), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = SVC(C=cost, kernel="precomputed", max_iter=_SWEEPS * count).fit(columns[:count], y[:count])
    coef[model.support_] = model.dual_coef_[0]
    return Machine.of(columns, coef, float(model.intercept_[0]))


def train_towards(
    prior: Machine, gram: Floats, y: Floats, held: int, offset: float, costs: Sequence[float]
) -> Iterator[Machine]:
    """For each C, the w that minimises ‖w - prior‖²/2 + C Σ hinge over all but the first `held` examples.

    Its dual has box constraints only: maximise Σ α_i (1 - y_i prior(x_i)) - ‖Σ α_i y_i φ(x_i)‖²/2 over 0 ≤ α ≤ C.
    It is solved on the examples inside the margin, and again whenever others move into it.
    """
    from scipy.optimize import Bounds, minimize

    shortfall, alpha, machine = 1 - y * prior.scores, np.zeros(len(y)), prior
    working = np.zeros(len(y), dtype=bool)
    for cost in costs:
        for attempt in range(_SWEEPS):
            entering = (y * machine.scores < 1) & ~working & (np.arange(len(y)) >= held)
            working |= entering
            if not working.any() or (attempt and not entering.any()):
                break
            at = np.flatnonzero(working)
            rows = gram[at]
            signed = (rows[:, at] + offset) * y[at] * y[at, None]
            start, limits = np.minimum(alpha[at], cost), Bounds(0, cost)
            options = {"maxiter": 2 * _SWEEPS, "ftol": 1e-10}
            alpha[at] = minimize(
                _dual, start, (signed, shortfall[at]), "L-BFGS-B", True, bounds=limits, options=options
            ).x
            coef = alpha * y
            machine = prior.plus(1, Machine(coef, offset * float(coef.sum()), coef[at] @ rows))
        yield machine


def _dual(alpha: Floats, signed: Floats, shortfall: Floats) -> tuple[float, Floats]:
    pushed = signed @ alpha
    return float(alpha @ (pushed / 2 - shortfall)), pushed - shortfall


@dataclass(frozen=True, repr=False)
class KernelPredictor:
    """The posterior N(w, I) that a certificate is about, and the classifier w at its centre.

    It comes as a certificate's `predictor`, and its constructor refuses nothing. Calling it gives the labels of the
    Gibbs classifier, with a fresh draw for each input.

    Attributes:
        classes: The two labels.

    Example:
        >>> import numpy as np
        >>> from genbounds import svm
        >>> X = np.linspace(1, 2, 200)[:, None] * np.tile([[-1], [1]], (100, 1))
        >>> y = X[:, 0] > 0
        >>> predictor = svm.select((X, y), C=1, widths=1).predictor
        >>> predictor([[-1.5], [1.5]], seed=0).tolist()
        [False, True]
    """

    classes: NDArray[Any]
    _kernel: Callable[[Floats], Floats]  # between new inputs and the support vectors
    _diagonal: Callable[[Floats], Floats] | None
    _columns: int
    _coef: Floats
    _intercept: float
    _offset: float
    _names: Names | None = None  # of the columns, if the examples came with any

    def decision_function(self, inputs: Any) -> Floats:
        """Compute ⟨w, φ(x)⟩.

        Args:
            inputs: A row for each new input. With a Gram matrix, a row holds its kernel values with the examples.

        Returns:
            A score for each input, which is positive for the second class.

        Raises:
            ValueError: If the columns are not those of the training examples.

        Example:
            >>> import numpy as np
            >>> from genbounds import svm
            >>> X = np.linspace(1, 2, 200)[:, None] * np.tile([[-1], [1]], (100, 1))
            >>> y = X[:, 0] > 0
            >>> predictor = svm.select((X, y), C=1, widths=1).predictor
            >>> np.sign(predictor.decision_function([[-1.5], [1.5]])).tolist()
            [-1.0, 1.0]
        """
        x = self._read(inputs)
        step = max(_BLOCK // max(len(self._coef), 1), 1)
        blocks = [self._kernel(x[i : i + step]) @ self._coef for i in range(0, len(x), step)]
        return np.concatenate(blocks) + self._intercept

    def predict(self, inputs: Any) -> NDArray[Any]:
        """Classify by the deterministic classifier, whose risk is at most `deterministic_value`.

        Args:
            inputs: A row for each new input. With a Gram matrix, a row holds its kernel values with the examples.

        Returns:
            A label for each input.

        Raises:
            ValueError: If the columns are not those of the training examples.

        Example:
            >>> import numpy as np
            >>> from genbounds import svm
            >>> X = np.linspace(1, 2, 200)[:, None] * np.tile([[-1], [1]], (100, 1))
            >>> y = X[:, 0] > 0
            >>> predictor = svm.select((X, y), C=1, widths=1).predictor
            >>> predictor.predict([[-1.5], [1.5]]).tolist()
            [False, True]
        """
        return self._labels(self.decision_function(inputs) > 0)

    def probability(self, inputs: Any, diagonal: Any = None) -> Floats:
        """Compute the chance that the Gibbs classifier answers the second class.

        Args:
            inputs: A row for each new input. With a Gram matrix, a row holds its kernel values with the examples.
            diagonal: k(x, x) for each input, or one value for all. Only a Gram matrix needs it.

        Returns:
            A probability for each input.

        Raises:
            ValueError: If the columns are not those of the training examples.

        Example:
            >>> import numpy as np
            >>> from genbounds import svm
            >>> X = np.linspace(1, 2, 200)[:, None] * np.tile([[-1], [1]], (100, 1))
            >>> y = X[:, 0] > 0
            >>> predictor = svm.select((X, y), C=1, widths=1).predictor
            >>> predictor.probability([[-1.5], [1.5]]).round().tolist()
            [0.0, 1.0]
        """
        from scipy.special import ndtr

        x = self._read(inputs)
        if self._diagonal is not None:
            diagonal = self._diagonal(x)
        elif diagonal is None or np.shape(diagonal) not in ((), (len(x),)) or not np.all(np.asarray(diagonal) >= 0):
            raise ValueError("with a Gram matrix, give diagonal=: k(x, x) ≥ 0 for each new input, or one for all")
        return np.asarray(ndtr(self.decision_function(x) / np.sqrt(np.asarray(diagonal) + self._offset)))

    def __call__(self, inputs: Any, diagonal: Any = None, *, seed: Any = None) -> NDArray[Any]:
        """The labels of the Gibbs classifier, whose risk is at most `value`. Each input gets a fresh draw."""
        chance = self.probability(inputs, diagonal)
        return self._labels(np.random.default_rng(seed).random(len(chance)) < chance)

    def _labels(self, is_second: NDArray[np.bool_]) -> NDArray[Any]:
        labels: NDArray[Any] = self.classes[is_second.astype(int)]
        return labels

    def _around(self, coef: Floats, intercept: float, offset: float) -> KernelPredictor:
        return replace(self, _coef=coef, _intercept=intercept, _offset=offset)

    def _read(self, inputs: Any) -> Floats:
        x = matrix("X", inputs, self._names)
        if x.shape[1] != self._columns:
            raise ValueError(f"X has {x.shape[1]} columns, and the machine was trained with {self._columns}")
        return x
