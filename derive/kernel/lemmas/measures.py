"""Lemmas about expectations, changes of measure and information. They hold for any term."""

from __future__ import annotations

import sympy
from sympy import exp, log

from ..algebra.conditions import nonnegative, positive, within
from ..algebra.expectations import mean
from ..algebra.signs import is_nonnegative
from ..inference import Sides, rule
from ..step import Step
from ..syntax.dependence import descends, joint_law, separated
from ..syntax.functions import CONCAVE, CONVEX, FUNCTIONS, NEITHER
from ..syntax.nodes import Refused, Term, key, rebuild
from ..syntax.primitives import Information, Prediction
from ..syntax.printing import show
from ..syntax.symbols import UNIT, Conditional, Coordinate, Hypothesis, Index, Law, Output, Random, Sample, generative
from ..syntax.terms import (
    Call,
    Density,
    Distribution,
    KullbackLeibler,
    LogRatio,
    Loss,
    Mean,
    Sup,
    binders,
    depends,
    free,
    subterms,
)


@rule("Donsker–Varadhan", extended=("f",))
def donsker_varadhan(step: Step, f: Term, p: Distribution, q: Distribution) -> Sides:
    """E_p f ≤ KL(p‖q) + log E_q exp(f)."""
    return Mean((p,), f), KullbackLeibler(p, q) + log(Mean((q,), exp(f)))


@rule("change of measure", extended=("g",))
def change_of_measure(step: Step, g: Term, p: Distribution, q: Distribution) -> Sides:
    """E_p[g dq/dp] ≤ E_q g, for g ≥ 0. It is no equality: q may have mass where p has none."""
    step.needs(nonnegative(g, "a change of measure"))
    return Mean((p,), g * exp(-LogRatio(p, q))), Mean((q,), g)


@rule("Radon–Nikodym", extended=("f",))
def radon_nikodym(step: Step, f: Term, p: Distribution, q: Distribution) -> Sides:
    """E_p f ≤ E_q[f dp/dq]. In truth an equality."""
    return Mean((p,), f), Mean((q,), f * Density(p, q))


@rule("Jensen's inequality", extended=("term",))
def jensen(step: Step, term: Term, laws: tuple[Law, ...]) -> Sides:
    """φ(E a) ≤ E φ(a) for a convex φ, and the reverse for a concave one. `term` is φ(a)."""
    curvature = _curvature(step, term)
    if curvature == NEITHER or not laws:
        raise Refused(
            f"Jensen's inequality needs a law, and a convex or concave outermost function, which {show(term)} is not "
            "known to have; it knows exp, log, abs, min, max, kl and constant powers"
        )
    if term.is_Pow:
        inside = Mean(laws, term.base) ** term.exp
    else:
        inside = rebuild(term, lambda part: Mean(laws, part) if isinstance(part, sympy.Expr) else part)
    return (inside, Mean(laws, term)) if curvature == CONVEX else (Mean(laws, term), inside)


def _curvature(step: Step, term: Term) -> int:
    if isinstance(term, Call):
        return FUNCTIONS[term.function].curvature
    if isinstance(term, sympy.exp | sympy.Abs):
        return CONVEX
    if isinstance(term, sympy.log):
        return CONCAVE
    if not term.is_Pow or free(term.exp):
        return NEITHER
    base, exponent = term.args
    if not (exponent.is_Integer and exponent.is_even and exponent > 0):
        step.needs(nonnegative(base, "Jensen's inequality for a power"))
    if is_nonnegative(exponent - 1) or is_nonnegative(-exponent):
        return CONVEX
    return CONCAVE if is_nonnegative(exponent) and is_nonnegative(1 - exponent) else NEITHER


@rule("Hölder's inequality", extended=("f", "g"))
def hoelder(step: Step, f: Term, g: Term, alpha: Term, law: Law) -> Sides:
    """E fg ≤ (E f^α)^(1/α) (E g^β)^(1/β), for f, g ≥ 0, α > 1 and 1/α + 1/β = 1."""
    if depends(alpha, law.out):
        raise Refused(f"the order {show(alpha)} of Hölder's inequality may not depend on {law.out}")
    role = "Hölder's inequality"
    step.needs(nonnegative(f, role), nonnegative(g, role), positive(alpha - 1, role))
    beta = alpha / (alpha - 1)
    return Mean((law,), f * g), Mean((law,), f**alpha) ** (1 / alpha) * Mean((law,), g**beta) ** (1 / beta)


@rule("supremum", structural=True, extended=("f",))
def supremum(step: Step, f: Term, h: Hypothesis | Output | Sample) -> Sides:
    """f ≤ sup f, for every member h of a class, or every value of a variable."""
    return f, Sup(h, f)


@rule("data processing for kl")
def event_kl(step: Step, f: Term, p: Distribution, q: Distribution) -> Sides:
    """kl(E_p f, E_q f) ≤ KL(p‖q), for f in [0, 1], such as the indicator of an event."""
    step.needs(within(f, UNIT, "event_kl"))
    return Call("kl", Mean((p,), f), Mean((q,), f)), KullbackLeibler(p, q)


def mutual_information(a: Random, b: Random, given: tuple[Random, ...] = ()) -> Term:
    """I(a; b | given). It is symmetric, so it is always written with the law of the later variable."""
    b, a = sorted((a, b), key=lambda v: (len(v.lineage), key(v)))
    divergence = KullbackLeibler(Conditional(a, (b, *given)), Conditional(a, given))
    return mean(joint_law(free(divergence)), divergence)


@rule("data processing")
def data_processing(step: Step, a: Random, b: Random, via: Random, given: tuple[Random, ...] = ()) -> Sides:
    """I(a; b | given) ≤ I(via; b | given), if the setting's graph makes b → via → a a Markov chain."""
    if not separated(a, b, (via, *given)):
        raise Refused(
            f"the setting does not imply the Markov chain {b} → {via} → {a}: {a} and {b} stay connected when {via} is "
            f"known. Declare {a} as computed from {via} alone, with setting.output(name, {via}), or add the variable "
            "that connects them to `given`"
        )
    return mutual_information(a, b, given), mutual_information(via, b, given)


@rule("the decoupling lemma")
def decouple(step: Step, f: Term, seen: tuple[Term, ...], x: Coordinate, given: tuple[Sample, ...] = ()) -> Sides:
    """E f ≤ I(seen; x | given) + log E exp(f with a fresh x), if f is a function of the seen terms, x and `given`.

    It is Donsker-Varadhan for the law of the seen terms, which may hold far less information than W.
    """
    information = Information(seen, x, given)
    if x.parents or any(descends(v, {x.sample}) for v in given) or any(depends(term, x) for term in seen):
        raise Refused(f"{x} must be independent of what is given, and may not occur in what is seen")

    def is_determined(term: Term) -> bool:
        if term in seen or all(v == x or v.family in given or isinstance(v, Index) for v in free(term)):
            return True
        if isinstance(term, Loss):
            return Prediction(*term.parts) in seen and term.example.sample in given
        coin = getattr(term, "coin", x)
        return bool(subterms(term)) and not binders(term) and coin == x and all(map(is_determined, subterms(term)))

    if not is_determined(f):
        raise Refused(f"{show(f)} must be a function of {', '.join(map(show, (*seen, x, *given)))} alone")
    fresh = Mean((generative(x),), exp(f))
    return mean(joint_law(free(f)), f), information + log(mean(joint_law(free(fresh)), fresh))
