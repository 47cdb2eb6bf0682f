"""Train SVMs over a grid of C and kernel widths, and choose among them: by the bound, or by cross-validation."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..catalog.certificates import Detail, GridPoint, LinearGibbsKind
from ..numeric.arguments import integer, probability
from ..numeric.columns import column_names
from ..numeric.functions import Floats
from .arguments import LabelledTable, grid, matrix, pair, signs, two_classes
from .certificate import Certificate, names
from .kernels import MAX_MEMORY, GaussianFamily, GivenFamily, checked_gram, require_room, unit_diagonal
from .machine import KernelPredictor, Machine, train, train_towards
from .posterior import Posterior, PosteriorSearch
from .testing import error_on, with_test

COSTS = (0.1, 1.0, 10.0)
WIDTHS = (0.25, 0.5, 1.0, 2.0)
OFFSETS = (0.01, 0.1, 1.0, 10.0)
PRIOR_OFFSETS = (0.1,)  # a learnt prior has already found the intercept
ETAS = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)  # the prior's mean is one of these multiples of an SVM
TOWARDS = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0)  # the values of C k(x, x) for the SVM that is trained towards the prior
SCALING_SHARE, SCALING_MOST = 0.05, 200  # the examples that a scaling is fitted on, where no prior is learnt
FEWEST = 10
GridValues: TypeAlias = float | Sequence[float]
ProgressReport: TypeAlias = Callable[[str], None]


class _Trial(NamedTuple):
    """The best posterior at one point of the grid, and the machine that its prior is centred on."""

    posterior: Posterior
    width: float
    cost: float
    prior: Machine


class _KernelGrid:
    """The examples in a random order, of which the first `held` shape the kernels and any prior."""

    def __init__(
        self,
        data: LabelledTable,
        C: GridValues,
        widths: GridValues | None,
        scaling: str,
        gram: bool,
        share: float,
        seed: int,
        room: float,
        indicators: Sequence[int],
    ) -> None:
        inputs, labels = pair(data)
        total, self.costs, self.scaling = len(labels), grid("C", C), scaling
        require_room(total, room)
        if total < FEWEST:
            raise ValueError(f"there are {total} examples, and at least {FEWEST} are needed")
        if gram and widths is not None:
            raise ValueError("a Gram matrix has no width to choose; leave widths out")
        widths = WIDTHS if widths is None else widths
        self.widths = (math.nan,) if gram else grid("widths", widths)
        if not gram and not 1e-6 <= self.widths[0] <= self.widths[-1] <= 1e6:
            raise ValueError(f"widths are multiples of the median distance, from 1e-6 to 1e6; got {widths!r:.80}")
        for_scaling = 0 if gram else min(max(round(SCALING_SHARE * total), FEWEST // 2), SCALING_MOST)
        self.held = round(share * total) if share else for_scaling
        if share and not 2 <= self.held <= total - 2:
            raise ValueError(f"prior_fraction = {share} of {total} examples leaves fewer than two on one side")
        order = np.random.default_rng(integer("seed", seed, minimum=0)).permutation(total)
        self.classes = two_classes(labels)
        self.y = signs(labels, self.classes)[order]
        x = checked_gram(inputs) if gram else matrix("X", inputs)
        indicators = [integer("each of indicators", j, minimum=0, maximum=x.shape[1] - 1) for j in indicators]
        self.family = GivenFamily(x, order) if gram else GaussianFamily(x[order], self.held, scaling, indicators)
        self.features, self.names = x.shape[1], column_names(inputs)

    def predictor(self, width: float, machine: Machine, offset: float) -> KernelPredictor:
        support = np.flatnonzero(machine.coef)
        diagonal = None if math.isnan(width) else unit_diagonal
        kernel, coef = self.family.kernel(width, support), machine.coef[support]
        return KernelPredictor(
            self.classes, kernel, diagonal, self.features, coef, machine.intercept, offset, self.names
        )

    def describe(self, width: float, cost: float) -> dict[str, Detail]:
        if isinstance(self.family, GivenFamily):
            return {"C": cost}
        return {"C": cost, "width": width, "gamma": self.family.gamma(width), "scaling": self.scaling}

    def stages(self, what: str, progress: ProgressReport | None) -> Iterator[float]:
        for j, width in enumerate(self.widths):
            if progress is not None:
                progress(f"{what}: kernel {j + 1} of {len(self.widths)}")
            yield width


def select(
    data: LabelledTable,
    *,
    delta: float = 0.05,
    C: GridValues = COSTS,
    widths: GridValues | None = None,
    scaling: str = "standard",
    gram: bool = False,
    offsets: GridValues | None = None,
    prior_fraction: float = 0.5,
    towards_prior: bool = True,
    seed: int = 0,
    test: LabelledTable | None = None,
    max_memory: float = MAX_MEMORY,
    progress: ProgressReport | None = None,
    indicators: Sequence[int] = (),
) -> Certificate:
    """Train an SVM on (X, y) for each C and width, and certify the one with the least bound. X may be a `gram` matrix.

    What shapes the prior is paid for: the width, the offset and, with a `prior_fraction`, the C and the length of the
    prior's SVM. The posterior's C and μ are free. `towards_prior=False` keeps the ordinary SVM of all the examples.

    Args:
        data: A pair (X, y) with two classes.
        delta: The probability with which the result may fail.
        C: The values of C to try.
        widths: The widths of the Gaussian kernel to try, as multiples of the median distance between examples.
        scaling: How the features are scaled: "standard", "log" or "none".
        gram: Whether X is the Gram matrix of a kernel that was fixed before the data.
        offsets: The squares of the constant feature to try, which stands for the intercept.
        prior_fraction: The share of the examples that the prior is learnt on. With 0 it is centred on the origin.
        towards_prior: Whether the SVM is trained towards the best prior, in place of towards the origin.
        seed: Fixes the random choices.
        test: A pair (X, y) on which to report the test errors.
        max_memory: The GiB that Gram matrices may take.
        progress: Called with a line of text at each stage.
        indicators: The places of the columns of X that are 0 or 1 for a category. These are not standardised.

    Returns:
        The certificate of the chosen machine, with its predictor.

    Raises:
        TypeError: If an argument has the wrong type.
        ValueError: If an argument is out of its range, or the examples do not fit into `max_memory`.
        Refused: If a Gram matrix is not symmetric and positive semidefinite.

    Example:
        >>> import numpy as np
        >>> from genbounds import svm
        >>> X = np.linspace(1, 2, 200)[:, None] * np.tile([[-1], [1]], (100, 1))
        >>> y = X[:, 0] > 0
        >>> certificate = svm.select((X, y), C=1, widths=1)
        >>> certificate.n, certificate.value < 0.1
        (100, True)
    """
    delta = probability("delta", delta)
    share = probability("prior_fraction", prior_fraction, allow_zero=True)
    default_offsets = PRIOR_OFFSETS if share else OFFSETS
    offsets = grid("offsets", default_offsets if offsets is None else offsets)
    search = _KernelGrid(data, C, widths, scaling, gram, share, seed, max_memory, indicators)
    y, held = search.y, search.held
    etas = ETAS if share else (0.0,)
    if test is not None:  # a mistake in it shows before the work
        error_on(search.predictor(search.widths[0], Machine.zero(len(y)), 1.0), test)
    n_priors = len(search.widths) * len(offsets) * (len(search.costs) * len(etas) if share else 1)
    posteriors = PosteriorSearch(y, search.family.diagonal, held, delta, n_priors)
    in_two_steps = bool(share) and towards_prior

    tried: list[_Trial] = []
    for width in search.stages("training", progress):
        columns = search.family.columns(width, held if in_two_steps else len(y))
        for cost in search.costs:
            prior = train(columns[:, :held], y, cost) if share else Machine.zero(len(y))
            machine = prior if in_two_steps else train(columns, y, cost)
            tried.append(_Trial(posteriors.best(machine, offsets, prior, etas), width, cost, prior))
        del columns
    winner = min(range(len(tried)), key=lambda j: tried[j].posterior.value)
    best, width, cost, prior = tried[winner]
    details = search.describe(width, cost)
    if in_two_steps:
        if progress is not None:
            progress("training towards the best prior")
        best, details["C_towards"] = _improve(search.family.columns(width, len(y)), posteriors, best, prior)
        tried[winner] = _Trial(best, width, cost, prior)

    predictor = search.predictor(width, best.mean, best.offset)
    fixed = "the kernel and the options" if gram else "the features and the options (scaling, grids, split and seed)"
    certificate = Certificate(
        delta=delta,
        n=posteriors.n,
        n_prior=held,
        n_priors=n_priors,
        train_loss=best.train_loss,
        kl=best.kl,
        prior_errors=int(((prior.scores > 0) != (y > 0))[held:].sum()) if share else None,
        details=names(len(y)) | details | {"offset": best.offset, "mu": best.mu} | ({"eta": best.eta} if share else {}),
        candidates=tuple(_candidate(posteriors, trial) for trial in tried),
        assumptions=LinearGibbsKind.assumptions(posteriors.n, fixed),
        predictor=predictor,
    )
    return with_test(certificate, test)


def _improve(gram: Floats, posteriors: PosteriorSearch, best: Posterior, prior: Machine) -> tuple[Posterior, float]:
    """The best SVM that is trained towards the prior, and its C. At C = 0 it is the prior's own."""
    costs, chosen = [c / float(posteriors.diagonal.mean() + best.offset) for c in TOWARDS], 0.0
    machines = train_towards(prior, gram, posteriors.y, posteriors.held, best.offset, costs)
    for cost, machine in zip(costs, machines, strict=True):
        found = posteriors.best(machine, [best.offset], prior, ETAS)
        if found.value < best.value:
            best, chosen = found, cost
        elif found.value > 1.1 * best.value:  # the KL term only grows from here, and so does the time to solve
            break
    return best, chosen


def _candidate(posteriors: PosteriorSearch, trial: _Trial) -> GridPoint:
    width, posterior = None if math.isnan(trial.width) else trial.width, trial.posterior
    return GridPoint(width, trial.cost, posteriors.certified_value(posterior), posterior.train_loss, posterior.kl)


@dataclass(frozen=True)
class CrossValidation:
    """The choice of cross-validation. Its errors are estimates, and the least of them is biased downward.

    It is a plain record, and refuses nothing.

    Attributes:
        folds: The number of folds.
        width: The chosen width, or None for a Gram matrix.
        C: The chosen C.
        error: The cross-validated error of that choice.
        errors: That of each candidate, in the order of a certificate's `candidates`.
        test_error: The test error of the choice when it is trained on all the examples.
        fits: The number of SVMs that were trained.

    Example:
        >>> import numpy as np
        >>> from genbounds import svm
        >>> X = np.linspace(1, 2, 200)[:, None] * np.tile([[-1], [1]], (100, 1))
        >>> y = X[:, 0] > 0
        >>> found = svm.cross_validate((X, y), folds=2, C=1, widths=1)
        >>> found.error, found.fits
        (0.0, 2)
    """

    folds: int
    width: float | None
    C: float
    error: float
    errors: tuple[float, ...]
    test_error: float | None
    fits: int


def cross_validate(
    data: LabelledTable,
    *,
    folds: int = 10,
    C: GridValues = COSTS,
    widths: GridValues | None = None,
    scaling: str = "standard",
    gram: bool = False,
    prior_fraction: float = 0.5,
    seed: int = 0,
    test: LabelledTable | None = None,
    max_memory: float = MAX_MEMORY,
    progress: ProgressReport | None = None,
    indicators: Sequence[int] = (),
) -> CrossValidation:
    """Choose among the very kernels and C that `select` tries with these arguments, by k-fold cross-validation.

    Args:
        data: A pair (X, y) with two classes.
        folds: The number of folds.
        C: The values of C to try.
        widths: The widths of the Gaussian kernel to try, as multiples of the median distance between examples.
        scaling: How the features are scaled: "standard", "log" or "none".
        gram: Whether X is the Gram matrix of a kernel that was fixed before the data.
        prior_fraction: As in `select`. Here it only fixes the examples that shape the kernels.
        seed: Fixes the random choices.
        test: A pair (X, y) on which to report the test errors.
        max_memory: The GiB that Gram matrices may take.
        progress: Called with a line of text at each stage.
        indicators: The places of the columns of X that are 0 or 1 for a category. These are not standardised.

    Returns:
        The choice, and the estimated error of every candidate.

    Raises:
        TypeError: If an argument has the wrong type.
        ValueError: If an argument is out of its range, or the examples do not fit into `max_memory`.
        Refused: If a Gram matrix is not symmetric and positive semidefinite.

    Example:
        >>> import numpy as np
        >>> from genbounds import svm
        >>> X = np.linspace(1, 2, 200)[:, None] * np.tile([[-1], [1]], (100, 1))
        >>> y = X[:, 0] > 0
        >>> found = svm.cross_validate((X, y), folds=2, C=1, widths=1)
        >>> found.error, found.fits
        (0.0, 2)
    """
    folds = integer("folds", folds, minimum=2)
    share = probability("prior_fraction", prior_fraction, allow_zero=True)
    search = _KernelGrid(data, C, widths, scaling, gram, share, seed, max_memory, indicators)
    y = search.y
    if folds > len(y):
        raise ValueError(f"folds is {folds}, and there are only {len(y)} examples")
    mistakes = np.zeros((len(search.widths), len(search.costs)))
    for row, width in zip(mistakes, search.stages(f"{folds}-fold cross-validation", progress), strict=True):
        full = search.family.columns(width, len(y))
        for left_out in np.array_split(np.arange(len(y)), folds):
            row += _mistakes(full, y, left_out, search.costs)
        del full
    j, k = np.unravel_index(mistakes.argmin(), mistakes.shape)
    width, cost, errors = search.widths[j], search.costs[k], tuple((mistakes.ravel() / len(y)).tolist())
    found = CrossValidation(folds, None if gram else width, cost, min(errors), errors, None, folds * mistakes.size)
    if test is None:
        return found
    final = train(search.family.columns(width, len(y)), y, cost)
    return replace(found, test_error=error_on(search.predictor(width, final, 1.0), test), fits=found.fits + 1)


def _mistakes(gram: Floats, y: Floats, left_out: Any, costs: Sequence[float]) -> list[int]:
    kept = np.delete(np.arange(len(y)), left_out)
    order = np.concatenate([kept, left_out])
    columns, y = gram[np.ix_(order, kept)], y[order]
    return [int(((train(columns, y, cost).scores > 0) != (y > 0))[len(kept) :].sum()) for cost in costs]
