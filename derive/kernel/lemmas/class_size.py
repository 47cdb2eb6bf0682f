"""Lemmas about the size of a class of hypotheses."""

from __future__ import annotations

import sympy

from ..algebra.conditions import nonnegative
from ..algebra.normal_form import normal, split
from ..inference import Sides, rule
from ..settings import setting_of
from ..step import Step
from ..syntax.building import absolute, log
from ..syntax.nodes import Node, Refused, Term, ordered
from ..syntax.primitives import Growth, VCDimension
from ..syntax.printing import show
from ..syntax.symbols import Hypothesis, Index, Law, Sample, touched
from ..syntax.terms import Call, Loss, Mean, Sup, binders, depends, free, is_call, is_closed, subterms
from .symmetry import rademacher_complexity


@rule("counting patterns", extended=("g",))
def count_patterns(step: Step, g: Term, h: Hypothesis, seen: tuple[Term, ...], law: Law) -> Sides:
    """E sup_h g ≤ N sup_h E g, for g ≥ 0 that depends on h only through terms that take at most N lists of values.

    It is the union bound: a supremum of N nonnegative numbers is at most their sum. N is the term that `growth` writes,
    and `sauer` bounds it for a zero-one loss.

    Args:
        g: A nonnegative term, usually an exponential.
        h: The hypothesis over whose class the suprema run.
        seen: The losses or statistics through which g depends on h.
        law: The law of both means, usually that of some coins. The examples in `seen` stay fixed.

    Returns:
        The inequality, for every value of those examples.

    Raises:
        Refused: If g depends on h in any other way, a mean runs over the examples in `seen`, or the side condition g ≥
            0 fails.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("zero-one")
        >>> h, coins = s.hypothesis(), derive.rademacher_signs(s.Z)
        >>> g = derive.exp(derive.total(derive.sign(s.Z) * s.loss_of(h), s.Z))
        >>> print(derive.count_patterns(g, h, (s.loss_of(h),), derive.P(coins)).inequality)
        E_{P(ε)}[sup_h[exp(n mean_i[ℓ(h, Z_i) ε_i])]] ≤ growth(ℓ(h, Z_i)) sup_h[E_{P(ε)}[exp(n mean_i[ℓ(h, Z_i) ε_i])]]
    """
    step.needs(nonnegative(g, "counting patterns"))
    count = Growth(ordered(seen), h)
    frozen = touched(frozenset().union(*map(free, seen)))

    def is_determined(term: Term) -> bool:
        if term in seen or not depends(term, h):
            return True
        rebinds = any(v.family in frozen and not isinstance(v, Index) for v in binders(term))
        return bool(subterms(term)) and not rebinds and all(map(is_determined, subterms(term)))

    if law.out.family in frozen or not is_determined(g):
        listed = ", ".join(map(show, seen))
        raise Refused(f"{show(g)} must depend on {h} through {listed} alone, and no mean may be over their examples")
    return Mean((law,), Sup(h, g)), count * Sup(h, Mean((law,), g))


@rule("Sauer's lemma")
def sauer(step: Step, h: Hypothesis, samples: tuple[Sample, ...]) -> Sides:
    """On m examples a class of VC dimension d has at most (em/d)^d patterns of loss if m ≥ d, and 2^m otherwise.

    The number of patterns is the term that `growth` writes, and d is `vc_dimension(h)`.

    Args:
        h: A hypothesis of the class.
        samples: The samples on which the patterns are counted. Their sizes add up to m.

    Returns:
        The bound on the logarithm of the number of patterns, with an indicator for each of the two cases.

    Raises:
        Refused: If the losses of the setting are not "zero-one", or there is no sample.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("zero-one")
        >>> print(derive.sauer(s.hypothesis(), (s.Z,)).inequality)
        ln(growth(ℓ(h, Z_i))) ≤ ln(2) n 1[VC(h) - n > 0] + VC(h) (ln(n/VC(h)) + 1[VC(h) - n > 0] (ln(VC(h)/n) - 1) + 1)
    """
    if not setting_of(h).loss_domain.integer or not samples:
        raise Refused('Sauer\'s lemma needs a sample, and a loss that is 0 or 1; declare the loss as "zero-one"')
    m, d = sum(sample.index.size for sample in samples), VCDimension(h)
    few = Call("step", d - m)
    growth = Growth(ordered(Loss(h, sample.i) for sample in samples), h)
    return log(growth), few * m * log(2) + (1 - few) * d * (1 + log(m / d))


@rule("the contraction lemma")
def contraction(step: Step, f: Term, inner: Term, h: Hypothesis, over: Sample) -> Sides:
    """Rad(f) ≤ c Rad(inner), where f depends on h through `inner` alone, and is c-Lipschitz in it.

    Rad is the empirical Rademacher complexity that `rademacher` writes. The kernel works out c from the form of f,
    which must be built from `inner` by sums, constant multiples, min, max and abs.

    Args:
        f: A Lipschitz function of `inner`, such as the hinge loss of a margin.
        inner: One loss or statistic of h and an entry of the sample.
        h: The hypothesis over whose class the suprema run.
        over: The sample.

    Returns:
        The inequality, for every value of the sample.

    Raises:
        Refused: If `inner` is a compound expression, or f is not built from it in that way.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> h = s.hypothesis()
        >>> margin = s.statistic("margin", h, s.Z.i)
        >>> print(derive.contraction(derive.maximum(1 - 2 * margin, 0), margin, h, s.Z).inequality)
        E_{P(ε)}[sup_h[mean_i[max(1 - 2 margin(h, Z_i), 0) ε_i]]] ≤ 2 E_{P(ε)}[sup_h[mean_i[ε_i margin(h, Z_i)]]]
    """
    if not isinstance(inner, Node):
        raise Refused(f"contraction needs one loss or statistic inside, not {show(inner)}")

    def slope(term: Term) -> Term:
        if term == inner or not depends(term, h):
            return sympy.Integer(term == inner)
        if term.is_Add or isinstance(term, sympy.Abs):
            return sympy.Add(*map(slope, term.args))
        if is_call(term, "max") or is_call(term, "min"):
            return Call("max", *map(slope, term.arguments))
        scale, rest = split(term, is_closed)
        if scale == 1:
            raise Refused(f"{show(term)} is not known to be Lipschitz in {show(inner)}; use sums, min, max and abs")
        return absolute(scale) * slope(rest)

    return rademacher_complexity(f, h, over), slope(normal(f)) * rademacher_complexity(inner, h, over)
