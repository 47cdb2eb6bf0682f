"""Inequalities between numbers, and the inverses of the declared functions."""

from __future__ import annotations

import sympy
from sympy import exp, log, sqrt

from ..algebra.conditions import nonnegative, positive, within
from ..algebra.signs import is_nonnegative
from ..inference import Sides, rule
from ..rules.structural import REPAIRS, quantify
from ..step import Step
from ..syntax.nodes import Refused, Term
from ..syntax.printing import show
from ..syntax.symbols import POSITIVE, PROBABILITY, UNIT, Param
from ..syntax.terms import Call, is_call, mentions
from ..theorem import Theorem


@rule("the tangent to exp", extended=("x",))
def tangent(step: Step, x: Term) -> Sides:
    """1 + x ≤ exp(x)."""
    return 1 + x, exp(x)


@rule("Bennett's lemma")
def bennett(step: Step, x: Term, b: Term) -> Sides:
    """exp(x) ≤ 1 + x + x² (exp(b) - 1 - b)/b², for x ≤ b. At b = 0 the factor is 1/2."""
    step.needs(nonnegative(b - x, "bennett"), *([] if b == 0 else [positive(b, "bennett")]))
    return exp(x), 1 + x + x**2 * (sympy.S.Half if b == 0 else (exp(b) - 1 - b) / b**2)


@rule("the unexpected Bernstein lemma")
def unexpected(step: Step, x: Term, b: Term) -> Sides:
    """exp(-x - x² (-b - log(1 - b))/b²) ≤ 1 - x, for x ≤ b and 0 < b < 1."""
    step.needs(nonnegative(b - x, "unexpected"), within(b, PROBABILITY, "unexpected"))
    return exp(-x - x**2 * (-b - log(1 - b)) / b**2), 1 - x


@rule("the AM–GM inequality", extended=("a", "b"))
def am_gm(step: Step, a: Term, b: Term) -> Sides:
    """2√(ab) ≤ a + b, for a, b ≥ 0."""
    step.needs(nonnegative(a, "am_gm"), nonnegative(b, "am_gm"))
    return 2 * sqrt(a * b), a + b


@rule("Pinsker's inequality")
def pinsker(step: Step, p: Term, q: Term) -> Sides:
    """2(q - p)² ≤ kl(p, q)."""
    return 2 * (q - p) ** 2, Call("kl", p, q)


@rule("the refined Pinsker inequality")
def refined_pinsker(step: Step, p: Term, q: Term) -> Sides:
    """q - p ≤ √(2q kl(p, q)), for p, q in [0, 1]."""
    # Checked here because q = 0 cancels the kl, and its domain with it.
    step.needs(within(p, UNIT, "refined_pinsker"), within(q, UNIT, "refined_pinsker"))
    return q - p, sqrt(2 * q * Call("kl", p, q))


@rule("the fast-rate lemma for a coin")
def coin_fast_rate(step: Step, a: Term, b: Term, lam: Term, gamma: Term) -> Sides:
    """exp(λ(a - γb)) + exp(λ(b - γa)) ≤ 2, for a, b in [0, 1], λ, γ > 0 and exp(λ) + exp(-λγ) ≤ 2.

    The left side is convex in (a, b), so the corners decide. The condition is one corner, and implies the others.
    """
    role = "coin_fast_rate"
    step.needs(within(a, UNIT, role), within(b, UNIT, role), positive(lam, role), positive(gamma, role))
    step.needs(nonnegative(2 - exp(lam) - exp(-lam * gamma), role))
    return exp(lam * (a - gamma * b)) + exp(lam * (b - gamma * a)), sympy.Integer(2)


@rule("solve", structural=True, extended=("fact",))
def invert(step: Step, fact: Theorem, x: Term, lower: bool = False) -> Sides:
    """Solve kl(p, x) ≤ b, x² ≤ b, |x| ≤ b or δ ≤ binomial_cdf(k, n, x) for x. `lower` takes kl's lower end."""
    lhs, rhs = fact.lhs, fact.rhs
    if is_call(lhs, "kl") and step.same(lhs.arguments[1], x):
        return (Call("kl_low", lhs.arguments[0], rhs), x) if lower else (x, Call("kl_up", lhs.arguments[0], rhs))
    if not lower:
        if step.same(lhs, x**2):
            return x, sqrt(rhs if is_nonnegative(rhs) else Call("max", rhs, 0))
        if isinstance(lhs, sympy.Abs) and step.same(lhs.args[0] ** 2, x**2):
            return x, rhs
        if is_call(rhs, "binomial_cdf") and step.same(rhs.arguments[2], x):
            return x, Call("binomial_up", *rhs.arguments[:2], lhs)
    raise Refused(f"cannot solve {show(lhs)} ≤ {show(rhs)} for {show(x)}; isolate a kl, a square or a cdf of it first")


@rule("the variational form of kl", extended=("fact",))
def kl_variational(step: Step, fact: Theorem, t: Param, p: Term, q: Term) -> Sides:
    """From -t p - log(1 - q + q e^-t) ≤ b for all t > 0, q ≤ kl_up(p, b). For p ≤ q the supremum over t is kl(p, q)."""
    quantify(step, fact, t)
    if t in fact.fixed:
        raise Refused(
            f"{t} was fixed before the data, so no supremum can be taken over it. Release it first. {REPAIRS}"
        )
    if (
        t.domain != POSITIVE
        or mentions((p, q, fact.rhs), t)
        or not step.same(fact.lhs, -t * p - log(1 - q + q * exp(-t)))
    ):
        raise Refused(f"the fact is not -{t} p - log(1 - q + q exp(-{t})) ≤ b for all {t} > 0; rearrange it first")
    step.needs(within(q, UNIT, "kl_variational"))
    return q, Call("kl_up", p, fact.rhs)
