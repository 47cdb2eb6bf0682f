"""Which of a bound's inputs a finite problem can supply. They are joined by their terms, never by their names.

The problem's learner stands for every posterior, and its marginal for every prior.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ...derive import KL, E, P, density, exp, indicator, information, log, log_ratio, maximum, sup
from ...derive.kernel import (
    LOSSES,
    Alias,
    DeclaredLaw,
    Hypothesis,
    Information,
    Law,
    Param,
    Sample,
    Setting,
    Term,
    free,
    mentions,
    normal,
    occurrences,
    substitute,
)
from ...derive.meaning import SAMPLED, as_mean_loss
from ..bound import Bound
from .arguments import NumpyArray
from .measures import Measures
from .subset import SubsetProblem

Suppliers = dict[Term, Callable[[], Any]]  # a value is computed only if the bound asks for it
_TINY = 1e-100  # a bound needs a positive σ or range, and any will do for a constant loss


def setting_for(bound: Bound, loss: NumpyArray) -> Setting | None:
    """The bound's setting, once it is known that a problem with this loss can stand in it."""
    setting = bound.fact.setting
    if setting is None:
        return None
    if setting.split_off_sample is not None:
        raise ValueError("the bound has a hold-out prior, and a finite problem does not split its sample")
    domain = setting.loss_domain
    if domain.is_rational:
        outside = (loss < float(domain.low)) | (loss > float(domain.high)) | (domain.integer & (loss != loss.round()))
        if outside.any():
            raise ValueError(
                f"the bound assumes that {LOSSES[setting.losses]}, but the loss holds {loss[outside][0]:g}"
            )
    return setting


def constants(bound: Bound, s: Setting, n: int, loss: NumpyArray, sigma: Callable[[], float]) -> Suppliers:
    """The parameters that describe the problem."""
    found: Suppliers = {s.n: lambda: n}
    for h in _hypotheses(bound):
        if h.among is not None:
            found[h.among] = lambda: loss.shape[1]
    if s.losses == "interval":
        found[s.loss_domain.high - s.loss_domain.low] = lambda: float(np.ptp(loss)) or _TINY
    # A premise on the tails of the loss, such as that it is sub-gamma, may declare a σ of its own.
    in_premises = [p for p in occurrences(bound.fact.premises, Param) if p.label == "sigma"]
    for parameter in [s.sigma] if s.is_subgaussian else in_premises:
        found[parameter] = lambda: sigma() or _TINY
    return found


def supplied_inputs(
    bound: Bound, s: Setting, source: Measures, known: Suppliers, given: Mapping[str, Any]
) -> dict[str, Any]:
    """The value of each input that is not given and that the problem determines. `known` holds its constants."""
    terms = {name: _in_problem(term, s) for name in bound.inputs if (term := bound.term(name)) is not None}
    suppliers = known | _losses(bound, s, source, known[s.n]()) | _divergences(s, source)
    if isinstance(source, SubsetProblem):
        suppliers |= _tables(s, source)

    values = {}
    for name, term in terms.items():
        if name in given:
            continue
        if term in suppliers:
            values[name] = suppliers[term]()
        elif isinstance(source, SubsetProblem) and _is_seen_of_one_pair(term, s):
            values[name] = source.mi_list
        elif _is_leakage(term, s):
            values[name] = source.leakage
        elif found := _measure_with_parameter(term, s, source):
            measure, parameter = found
            parameter_name = next((other for other in terms if terms[other] == parameter), parameter.label)
            if parameter_name not in given:
                raise TypeError(f"{name} depends on {parameter_name}; pass that too")
            values[name] = float(measure(given[parameter_name]))
    if isinstance(source, SubsetProblem):
        values |= {name: x for name, x in _row_weights(bound, s, source, terms) if name not in given}
    return values


def _hypotheses(bound: Bound) -> tuple[Hypothesis, ...]:
    return occurrences((bound.fact.lhs, bound.fact.rhs), Hypothesis)


def _in_problem(term: Term, s: Setting) -> Term:
    """The term without its label, with the learner for each posterior and the marginal for each prior."""
    while isinstance(term, Alias):
        term = term.term
    loss = as_mean_loss(term)
    if loss and loss.kind == SAMPLED and not loss.outer:  # a Monte Carlo estimate gets its expectation
        draws = loss.hypothesis.family
        if isinstance(draws, Sample) and isinstance(draws.source, Law) and draws.source.out == s.W:
            term = E(s.train_loss, draws.source)
    for law in occurrences(term, DeclaredLaw):
        if law.out == s.W and set(law.given) == set(s.data):
            term = substitute(term, law, s.learner)
        elif law.out == s.W and set(law.given) == set(s.side_data):
            term = substitute(term, law, s.marginal)
    return normal(term)


def _losses(bound: Bound, s: Setting, source: Measures, n: int) -> Suppliers:
    """The training loss of each hypothesis, its mean under the learner, and the mean of that over the data."""

    def under_learner() -> NumpyArray:
        table = source.train_losses
        return np.asarray(np.clip((source.posteriors * table).sum(1), table.min(), table.max()))

    def expected() -> float:
        means = under_learner()
        return float(np.clip(source.probabilities @ means, means.min(), means.max()))

    found: Suppliers = {E(s.train_loss, s.learner): under_learner, E(s.train_loss): expected}
    for h in (s.W, *_hypotheses(bound)):
        found[s.train_loss_of(h)] = lambda: source.train_losses
        if s.loss_domain.integer:
            found[s.n * s.train_loss_of(h)] = lambda: np.round(source.train_losses * n)
    return found


def _divergences(s: Setting, source: Measures) -> Suppliers:
    """The learner against its marginal: at each draw, at each outcome, on average, and for each example."""
    hidden = s.concentrating_sample
    found: Suppliers = {
        log_ratio(s.learner, s.marginal): source.info_density,
        KL(s.learner, s.marginal): source.kl,
        E(KL(s.learner, s.marginal)): lambda: source._information,
        information(s.W, hidden, *s.side_data): lambda: source._information,
        information(s.W, hidden.i, *s.side_data): lambda: source.mi_list,
    }
    if not s.paired_samples:  # the problem's learner sees Z alone, so other data changes nothing
        found[information(s.W, hidden)] = lambda: source._information
        found[information(s.W, hidden.i)] = lambda: source.mi_list
    return found


def _table_terms(s: Setting) -> tuple[Term, Term]:
    """What one coin and W tell of each other: at each supersample, and at each supersample and value of W."""
    coin = s.concentrating_sample.i
    by_supersample = E(KL(P(s.W, coin, *s.side_data), s.marginal), P(coin))
    return by_supersample, KL(P(coin, s.W, *s.side_data), P(coin))


def _tables(s: Setting, subset: SubsetProblem) -> Suppliers:
    by_supersample, pointwise = _table_terms(s)
    return {by_supersample: lambda: subset.mi_table, pointwise: lambda: subset.pointwise()["mi_table"]}


def _row_weights(
    bound: Bound, s: Setting, subset: SubsetProblem, terms: Mapping[str, Term]
) -> Iterator[tuple[str, NumpyArray]]:
    """The probabilities of a table's rows have no term. They go with the table whose rows they run along."""
    by_supersample, pointwise = _table_terms(s)
    for name in bound.inputs:
        weights = bound.input(name)
        if not weights.sums_to_one:
            continue
        tables = [term for other, term in terms.items() if weights.along[0] in bound.input(other).along]
        if by_supersample in tables:
            yield name, subset.weights
        elif pointwise in tables:
            yield name, subset.pointwise()["weights"]


def _is_seen_of_one_pair(term: Term, s: Setting) -> bool:
    """Whether the term is an f-CMI or e-CMI. By data processing, it is then at most I(W; S_i | supersample)."""
    if not isinstance(term, Information):
        return False
    seen, coin, given = term.parts
    visible = {s.W, *(half.i for half in s.paired_samples)}
    is_computed_from_them = all(free(reading) <= visible for reading in seen)
    return coin == s.concentrating_sample.i and is_computed_from_them and set(given) <= set(s.side_data)


def _logs(mean: Term) -> tuple[Term, Term]:
    """The log of a mean of densities. It is at least 1, which a derivation may say with a maximum."""
    return log(mean), log(maximum(mean, 1))


def _is_leakage(term: Term, s: Setting) -> bool:
    if not mentions(term, s.learner):
        return False
    for ratio in (density(s.learner, s.marginal), exp(log_ratio(s.learner, s.marginal))):
        largest = E(sup(ratio, s.concentrating_sample), s.marginal)
        for sample in s.side_data:
            largest = sup(largest, sample)
        if term in map(normal, _logs(largest)):
            return True
    return False


def _measure_with_parameter(term: Term, s: Setting, source: Measures) -> tuple[Callable[[float], float], Param] | None:
    """The method of the problem that computes the term, and the parameter that it takes."""
    if not mentions(term, s.learner):
        return None
    for parameter in occurrences(term, Param):
        for form, measure in _measures_at(parameter, s, source):
            if normal(form) == term:
                return measure, parameter
    return None


def _measures_at(x: Param, s: Setting, source: Measures) -> Iterator[tuple[Term, Callable[[float], float]]]:
    """Each measure that has an order or a threshold x, in each of the ways in which it is written."""
    log_density = log_ratio(s.learner, s.marginal)
    yield E(indicator(log_density, x)), source.tail_prob
    yield E(KL(s.learner, s.marginal) ** x) ** (1 / x), source.kl_moment
    yield E(abs(log_density - E(log_density)) ** x) ** (1 / x), source.density_moment

    side_laws = tuple(map(P, s.side_data))
    over_data = E(density(s.learner, s.marginal) ** x, P(s.concentrating_sample))
    for logarithm in _logs(E(over_data, *side_laws, s.marginal)):
        yield logarithm / (x - 1), source.renyi
    norm = E(over_data ** (1 / x), s.marginal)
    if side_laws:
        for logarithm in _logs(E(norm**x, *side_laws)):
            yield logarithm / (x - 1), source.alpha_mi
    else:
        for logarithm in _logs(norm):
            yield x * logarithm / (x - 1), source.alpha_mi
