"""The lemmas that bound an exponential moment, and those that start from such a bound."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations
from typing import Any

import sympy

from ..derived.scalars import bennett, coin_fast_rate, tangent, unexpected
from ..kernel.algebra.normal_form import collect, normal, same, summands
from ..kernel.algebra.signs import is_nonnegative, span
from ..kernel.lemmas.betting import maximal_wealth, optimized_betting
from ..kernel.lemmas.coins import coin_comparison
from ..kernel.lemmas.comparison import convex_comparison
from ..kernel.lemmas.differences import bounded_differences
from ..kernel.lemmas.martingales import gaussian_integral, ville
from ..kernel.lemmas.measures import jensen
from ..kernel.lemmas.moments import (
    bernoulli_moment,
    cdf_inversion,
    hoeffding,
    maurer,
    square_moment,
    tensorize,
    variance_moment,
    variance_of_mean,
)
from ..kernel.syntax.building import exp, log, rebuild
from ..kernel.syntax.nodes import Term, occurrences, ordered
from ..kernel.syntax.primitives import Statistic
from ..kernel.syntax.symbols import Coordinate, Draws, Noise, Output, Param, Sample, Uniform, generative
from ..kernel.syntax.terms import Loss, Mean, Reading, depends, free, is_call, is_closed, rename
from ..kernel.theorem import Theorem
from ..meaning.quantities import atoms
from ..meaning.vocabulary import gaussian
from ..tactics.assuming import suppose
from ..tactics.basic import algebra
from ..tactics.flavours import chernoff, over_sample, tilt, to_average, to_pac_bayes, to_single_draw
from ..tactics.sampling import without_replacement
from ..tactics.sequences import to_anytime
from .candidates import Candidate, Situation, call, method


def is_a_moment_bound(fact: Theorem) -> bool:
    """Whether the fact bounds a moment by something else than a moment."""
    return _is_moment(fact.lhs) and not fact.events and not any(map(_is_moment, atoms(fact.rhs)))


def _is_moment(term: Term) -> bool:
    return isinstance(term, Mean) and isinstance(term.body, sympy.exp)


def uses_of_a_moment(at: Situation) -> Iterator[Candidate]:
    fact, s = at.fact, at.s
    f, entry = fact.lhs.body.args[0], fact.lhs.laws[-1].out
    if isinstance(entry, Coordinate):
        if 1 in summands(fact.rhs):
            yield "The tangent to exp", at.using(tangent, fact.rhs - 1)
        if outer := fact.lhs.laws[:-1]:
            yield "Jensen's inequality, for the outer mean", at.using(jensen, fact.lhs.body, outer)
        yield "From one example to the sample", method("tensorize", over_sample, fact)
        yield "For all sample sizes at once", call(to_anytime, fact)
        yield "Ville's inequality", call(ville, fact, f, entry.sample, (s.prior(),), at.new_probability())
        return
    yield "From draws with replacement to the picked points", call(without_replacement, fact)
    if s.is_sequential:
        yield from _for_a_martingale(at, f)
    if s.W in occurrences(f, Output):
        yield "Donsker-Varadhan, on average", call(to_average, fact)
        yield "Donsker-Varadhan and Markov: PAC-Bayes", call(to_pac_bayes, fact)
        yield "A change of measure and Markov: one draw", call(to_single_draw, fact)
        yield "A change of measure", call(tilt, fact)
    else:
        yield "Chernoff's method", call(chernoff, fact)


def _for_a_martingale(at: Situation, exponent: Term) -> Iterator[Candidate]:
    s, reason = at.s, "the mean of the loss does not change with the past"
    q, expected = s.statistic("q", s.W, low=0, high=1), Mean((generative(s.Z.i),), s.loss)
    steady = call(suppose, expected, q, reason), call(suppose, q, expected, reason)
    for coin in occurrences(exponent, Statistic):
        yield "From coins to a martingale", call(coin_comparison, at.fact, coin, s.loss, s.Z, *steady)


def _sample_means(at: Situation, term: Term) -> Iterator[tuple[Term, Sample, Term]]:
    """Each f whose sample mean may be in the term, with its sample and that mean."""
    s = at.s
    if s.paired_samples:
        for w in ordered(loss.hypothesis for loss in occurrences(term, Loss)):
            yield s.concentrating_loss_of(w), s.concentrating_sample, s.train_loss_of(w)
        return
    for node in occurrences(term, Mean):
        if len(node.laws) == 1 and isinstance(node.laws[0], Uniform):
            for entry in ordered(v for v in free(node.body) if isinstance(v, Coordinate)):
                yield node.body, entry.sample, node


def _coefficient(exponent: Term, term: Term) -> Term | None:
    """The constant that multiplies the term in a sum, if it is a formula in parameters."""
    found = collect(exponent, lambda factor: not is_closed(factor)).get(term)
    return found if found is not None and all(isinstance(x, Param) for x in found.free_symbols) else None


def of_a_mean(at: Situation) -> Iterator[Candidate]:
    """The lemmas about a sample mean in an exponent, at the rate that it has there."""
    for exponent in (node.body.args[0] for node in at.means if _is_moment(node)):
        for f, over, observed in _sample_means(at, exponent):
            yield "Maurer's lemma", at.using(maurer, f, over)
            yield "The square moment", at.using(square_moment, f, over)
            if (rate := _coefficient(exponent, observed)) is not None:
                yield "Hoeffding's lemma", at.using(hoeffding, f, over, -rate)
                yield "The moments of a coin", at.using(bernoulli_moment, f, over, normal(rate / at.s.n))
            if (rate := _coefficient(exponent, observed**2)) is not None:
                yield "The moment of a sample variance", at.using(variance_moment, f, over, normal(rate / at.s.n))


def of_other_terms(at: Situation) -> Iterator[Candidate]:
    for exponent, over in ((x.body.args[0], law.out) for x in at.means if _is_moment(x) for law in x.laws):
        if isinstance(over, Sample):
            for f in (atom for atom in ordered(atoms(exponent)) if depends(atom, over)):
                if (rate := _coefficient(exponent, f)) is not None:
                    yield "Bounded differences", at.using(bounded_differences, f, over, rate)
        elif isinstance(over, Noise):
            g = gaussian(over)[0]
            powers = collect(exponent, lambda factor, over=over: depends(factor, over))  # type: ignore[misc]
            yield "The Gaussian integral", at.using(gaussian_integral, powers.get(g, 0), -2 * powers.get(g**2, 0), over)
    if len(at.s.paired_samples) == 2 and any(isinstance(x, sympy.exp) for x in summands(at.fact.rhs)):
        losses = [at.s.loss_on(sample) for sample in at.s.paired_samples]
        for rates in permutations(at.rates[:3], 2):
            yield "The fast-rate lemma for a coin", at.using(coin_fast_rate, *losses, *rates)


def of_one_example(at: Situation) -> Iterator[Candidate]:
    """Bounds on the exponential of a term in one example."""
    for x in (term.args[0] for term in at.right if isinstance(term, sympy.exp)):
        if not _reads_an_example(x):
            continue
        for loss in occurrences(x, Loss):
            if (rate := _coefficient(x, loss)) is not None:
                yield "Hoeffding's lemma", at.using(hoeffding, loss, loss.example, -rate)
        if not (most := span(x)[1]).is_infinite:
            yield "Bennett's lemma", at.using(bennett, x, 0 if is_nonnegative(-most) else most)
        elif is_nonnegative(-(falling := sympy.Add(*filter(_reads_an_example, summands(x))))):
            yield "Bennett's lemma", at.using(bennett, falling, 0)
        y = sympy.Add(*(part for part in summands(x) if not any(f.is_Pow for f in sympy.Mul.make_args(part))))
        for below, above in ((2, 2), (6, 3)):
            if y != 0 and same(x, y - y**2 / below):
                yield "A quadratic above the exponential", at.using(algebra, exp(x), 1 + y + y**2 / above)
        for b in (p for p in at.rates if x.has(log(1 - p))):
            for part in summands(x):
                yield "The unexpected Bernstein lemma", at.using(unexpected, -part, b)


def _reads_an_example(term: Term) -> bool:
    return any(isinstance(variable, Coordinate) for variable in free(term))


def from_one_example(at: Situation) -> Iterator[Candidate]:
    """A bound on the mean of a positive g over one example is one on the moment of ln g."""
    fact = at.fact
    means = [x for x in atoms(fact.lhs) if isinstance(x, Mean) and isinstance(x.laws[-1].out, Coordinate)]
    if fact.events or len({x.laws for x in means}) != 1 or len(means[0].laws) > 1:
        return
    sample = means[0].laws[0].out.sample
    if is_nonnegative(g := normal(fact.lhs.xreplace({x: x.body for x in means}))) and fact.lhs != fact.rhs:
        if 1 in summands(fact.rhs):
            yield "The tangent to exp", at.using(tangent, fact.rhs - 1)
        yield "From one example to the sample", call(tensorize, fact, log(g), sample, normalised=True)
        yield "The wealth of a bet", call(maximal_wealth, fact, g, sample, at.new_probability())
        bet = at.new_probability("stake")
        yield "The best constant bet", call(optimized_betting, g, sample, bet, at.new_probability())


def of_deviations(at: Situation) -> Iterator[Candidate]:
    """Means over a sample of other functions of a sample mean than exp."""
    for node, over in ((x, law.out) for x in at.means for law in x.laws if isinstance(law.out, Sample)):
        if isinstance(over.source, Draws) and over.source.distinct:
            yield from _with_replacement(at, node)
        for f, sample, _ in _sample_means(at, node.body):
            if node.body.is_Pow:
                yield "The variance of a mean", at.using(variance_of_mean, f, sample)
            if is_call(node.body, "step"):
                for level in at.rates:
                    yield "Inverting the binomial cdf", at.using(cdf_inversion, f, sample, level)


def _with_replacement(at: Situation, node: Mean) -> Iterator[Candidate]:
    picked, drawn = at.s.Z, at.s.ghost_sample

    def on_draws(part: Any) -> Any:
        if isinstance(part, Reading | Loss):
            return rename(part, picked.i, drawn.i)
        return rebuild(part, on_draws) if isinstance(part, sympy.Expr) and depends(part, picked) else part

    yield "Draws with replacement spread more", at.using(convex_comparison, on_draws(node.body), drawn)
