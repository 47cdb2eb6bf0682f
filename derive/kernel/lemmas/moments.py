"""Lemmas about the mean of independent terms. Each holds for every fixed value of the other variables.

Throughout, f uses the sample only through its entry at the index, f̂ is the sample mean of f, and q is the mean of f̂.
"""

from __future__ import annotations

import sympy
from sympy import exp, log, sqrt

from ..algebra.conditions import positive, within
from ..algebra.normal_form import collect, normal, summands
from ..algebra.signs import span
from ..inference import Sides, rule
from ..settings import setting_of
from ..step import Step
from ..syntax.nodes import Refused, Term
from ..syntax.printing import show
from ..syntax.symbols import PROBABILITY, UNIT, Coordinate, Sample, Uniform, generative, touched
from ..syntax.terms import Call, Loss, Mean, depends, free, is_call
from ..theorem import Theorem


def _means(f: Term, over: Sample | Coordinate) -> tuple[Term, Term, Term]:
    """(f̂, q, n). A single entry counts as a sample of one."""
    sample = over if isinstance(over, Sample) else over.sample
    if sample in free(f):
        raise Refused(
            f"{show(f)} uses all of {sample}, so its terms are not independent; "
            f"use a term in {sample.i} alone, or bounded_differences"
        )
    expected = Mean((generative(sample.i),), f)
    if isinstance(over, Coordinate):
        return f, expected, sympy.S.One
    each = (Uniform(sample.index),)
    return Mean(each, f), Mean(each, expected), sample.index.size


def require_fixed(rate: Term, over: Sample | Coordinate) -> None:
    for variable in (over, over.index) if isinstance(over, Sample) else (over,):
        if depends(rate, variable):
            raise Refused(f"the rate {show(rate)} depends on {variable}; use a parameter that is fixed before the data")


def _varying(f: Term, sample: Sample) -> Term:
    """The part of f that the sample can move."""
    return sympy.Add(*(monomial for monomial in summands(normal(f)) if depends(monomial, sample)))


def width_of(f: Term) -> Term | None:
    low, high = span(f)
    return None if low.is_infinite or high.is_infinite else normal(high - low)


def _variance_proxy(f: Term, over: Sample | Coordinate) -> Term:
    """σ² such that f is σ-sub-Gaussian: declared for the loss, or from the range of f by Hoeffding's lemma."""
    sample = over if isinstance(over, Sample) else over.sample
    varying = _varying(f, sample)
    (loss, scale), *others = collect(varying, free).items()
    setting = setting_of(sample)
    if setting.is_subgaussian and not others and isinstance(loss, Loss) and loss.example == sample.i:
        return (scale * setting.sigma) ** 2
    if (width := width_of(varying)) is None:
        raise Refused(
            f"{show(f)} has no known range or sub-Gaussian constant, so Hoeffding's lemma does not apply. Declare the "
            f'loss as {type(setting).__name__}("unit"), ("interval") or ("subgaussian"); for the last, the term must '
            "be a constant multiple of the loss"
        )
    return width**2 / 4


@rule("Hoeffding's lemma")
def hoeffding(step: Step, f: Term, over: Sample | Coordinate, rate: Term) -> Sides:
    """E exp(rate·(q - f̂)) ≤ exp(rate² σ²/(2n)), for a sub-Gaussian or bounded f."""
    observed, expected, n = _means(f, over)
    require_fixed(rate, over)
    proxy = _variance_proxy(f, over)
    return Mean((generative(over),), exp(rate * (expected - observed))), exp(rate**2 * proxy / (2 * n))


@rule("the sub-Gaussian square moment")
def square_moment(step: Step, f: Term, over: Sample) -> Sides:
    """E exp((n - 1)(q - f̂)²/(2σ²)) ≤ √n, for a sub-Gaussian or bounded f."""
    observed, expected, n = _means(f, over)
    proxy = _variance_proxy(f, over)
    step.needs(positive(proxy, "the square moment"))
    return Mean((generative(over),), exp((n - 1) * (expected - observed) ** 2 / (2 * proxy))), sqrt(n)


def _require_unit(step: Step, f: Term, lemma: str) -> None:
    try:
        step.needs(within(f, UNIT, lemma))
    except Refused:
        raise Refused(f'{lemma} needs {show(f)} in [0, 1]; declare the loss as "unit", or rescale the term') from None


@rule("Maurer's lemma")
def maurer(step: Step, f: Term, over: Sample, exact: bool = False) -> Sides:
    """E exp(n kl(f̂, q)) ≤ ξ(n) ≤ 2√n, for f in [0, 1]. `exact` keeps ξ(n)."""
    observed, expected, n = _means(f, over)
    _require_unit(step, f, "maurer")
    return Mean((generative(over),), exp(n * Call("kl", observed, expected))), Call("xi", n) if exact else 2 * sqrt(n)


@rule("the Bernoulli moment bound")
def bernoulli_moment(step: Step, f: Term, over: Sample | Coordinate, rate: Term) -> Sides:
    """E exp(n (rate·f̂ - log(1 - q + q e^rate))) ≤ 1, for f in [0, 1]: no such f has larger moments than a coin."""
    observed, q, n = _means(f, over)
    require_fixed(rate, over)
    _require_unit(step, f, "bernoulli_moment")
    return Mean((generative(over),), exp(n * (rate * observed - log(1 - q + q * exp(rate))))), sympy.S.One


@rule("the sample variance's moment bound")
def variance_moment(step: Step, f: Term, over: Sample, rate: Term) -> Sides:
    """E exp((n - 1) t ((1 - t/2) V - v)) ≤ 1 for t > 0, for i.i.d. f in [0, 1] of variance V, sample variance v."""
    observed, q, n = _means(f, over)
    observed_square, square, _ = _means(f**2, over)
    require_fixed(rate, over)
    _require_unit(step, f, "variance_moment")
    if over.index in touched(free(f) - {over.i}):
        raise Refused(f"{show(f)} changes with the index, so its terms have no one variance")
    step.needs(positive(rate, "variance_moment"), positive(n - 1, "variance_moment"))
    exponent = rate * ((n - 1) * (1 - rate / 2) * (square - q**2) - n * (observed_square - observed**2))
    return Mean((generative(over),), exp(exponent)), sympy.S.One


@rule("binomial tail inversion")
def cdf_inversion(step: Step, f: Term, over: Sample, level: Term) -> Sides:
    """P(F(n f̂) < level) ≤ level, where F is the binomial cdf of the count n f̂, for i.i.d. f in {0, 1}."""
    observed, q, n = _means(f, over)
    require_fixed(level, over)
    if not _is_binary(normal(f)):
        raise Refused(f'{show(f)} is not known to be 0 or 1; declare the loss as "zero-one", or use bernoulli_moment')
    if over.index in touched(free(f) - {over.i}):
        raise Refused(f"{show(f)} changes with the index, so its count is not binomial; use bernoulli_moment")
    step.needs(within(level, PROBABILITY, "cdf_inversion"))
    return Mean((generative(over),), Call("step", level - Call("binomial_cdf", n * observed, n, q))), level


def _is_binary(f: Term) -> bool:
    return is_call(f, "step") or (isinstance(f, Loss) and f.example.sample.setting.loss_domain.integer)


@rule("independence of the examples", extended=("fact",))
def tensorize(step: Step, fact: Theorem, f: Term, over: Sample, normalised: bool = False) -> Sides:
    """From E exp(f) ≤ b over one entry, E exp(n f̂) ≤ bⁿ over the sample. `normalised` divides both sides by bⁿ."""
    observed, _, n = _means(f, over)
    if fact.events or not step.same(fact.lhs, Mean((generative(over.i),), exp(f))):
        raise Refused(f"tensorize needs a bound on E exp({show(f)}) over {over.i} that always holds")
    require_fixed(fact.rhs, over)
    step.needs(positive(fact.rhs, "tensorize"))
    if normalised:
        return Mean((generative(over),), exp(n * (observed - log(fact.rhs)))), sympy.S.One
    return Mean((generative(over),), exp(n * observed)), exp(n * log(fact.rhs))
