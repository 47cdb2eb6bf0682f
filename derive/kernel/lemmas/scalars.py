"""Inequalities between numbers, and the inverses of the declared functions."""

from __future__ import annotations

import sympy

from ..algebra.conditions import nonnegative, positive, within
from ..algebra.signs import is_nonnegative
from ..inference import Sides, rule
from ..rules.structural import REPAIRS, quantify
from ..step import Step
from ..syntax.building import exp, log, sqrt
from ..syntax.nodes import Refused, Term
from ..syntax.printing import show
from ..syntax.symbols import POSITIVE, PROBABILITY, UNIT, Param
from ..syntax.terms import Call, is_call, mentions
from ..theorem import Theorem


@rule("the tangent to exp", extended=("x",))
def tangent(step: Step, x: Term) -> Sides:
    """1 + x ≤ exp(x).

    It holds for every real x, so it has no side condition.

    Args:
        x: Any term.

    Returns:
        The inequality, for every value of the variables of x.

    Raises:
        Refused: If x is not an exact, defined term, as for every lemma. A float is not exact.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> print(derive.tangent(-s.risk).inequality)
        1 - L(W) ≤ exp(-L(W))
    """
    return 1 + x, exp(x)


@rule("Bennett's lemma")
def bennett(step: Step, x: Term, b: Term) -> Sides:
    """exp(x) ≤ 1 + x + x² (exp(b) - 1 - b)/b², for x ≤ b. At b = 0 the factor is 1/2.

    Averaged over one example, it bounds an exponential moment by a variance, as Bernstein's inequality needs.

    Args:
        x: A term that is bounded above.
        b: An upper bound on x, which is either positive or exactly 0.

    Returns:
        The inequality, for every value of the variables.

    Raises:
        Refused: If the side condition x ≤ b fails, or b is not 0 and the side condition b > 0 fails.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> print(derive.bennett(-s.loss, 0).inequality)
        exp(-ℓ(W, Z_i)) ≤ ℓ(W, Z_i)²/2 + 1 - ℓ(W, Z_i)
    """
    step.needs(nonnegative(b - x, "bennett"), *([] if b == 0 else [positive(b, "bennett")]))
    return exp(x), 1 + x + x**2 * (sympy.S.Half if b == 0 else (exp(b) - 1 - b) / b**2)


@rule("the unexpected Bernstein lemma")
def unexpected(step: Step, x: Term, b: Term) -> Sides:
    """exp(-x - x² (-b - log(1 - b))/b²) ≤ 1 - x, for x ≤ b and 0 < b < 1.

    For an x of mean 0 the right side averages to 1. That gives a moment bound with the observed x² where Bernstein's
    inequality has the unknown variance.

    Args:
        x: A term that is bounded above.
        b: An upper bound on x, strictly between 0 and 1.

    Returns:
        The inequality, for every value of the variables.

    Raises:
        Refused: If one of the side conditions x ≤ b and 0 < b < 1 fails.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> b = s.param("b", high=1)
        >>> print(derive.unexpected(b * s.loss, b).inequality)
        exp(ℓ(W, Z_i)² (b + ln(1 - b)) - b ℓ(W, Z_i)) ≤ 1 - b ℓ(W, Z_i)
    """
    step.needs(nonnegative(b - x, "unexpected"), within(b, PROBABILITY, "unexpected"))
    return exp(-x - x**2 * (-b - log(1 - b)) / b**2), 1 - x


@rule("the AM–GM inequality", extended=("a", "b"))
def am_gm(step: Step, a: Term, b: Term) -> Sides:
    """2√(ab) ≤ a + b, for a, b ≥ 0.

    With a free factor, as in the example, it replaces a square root by a linear term.

    Args:
        a: A nonnegative term.
        b: Another nonnegative term.

    Returns:
        The inequality, for every value of the variables.

    Raises:
        Refused: If one of the side conditions a ≥ 0 and b ≥ 0 fails.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> lam = s.param("λ")
        >>> print(derive.am_gm(lam * s.risk, 1 / lam).inequality)
        2√(L(W)) ≤ λ L(W) + 1/λ
    """
    step.needs(nonnegative(a, "am_gm"), nonnegative(b, "am_gm"))
    return 2 * sqrt(a * b), a + b


@rule("Pinsker's inequality")
def pinsker(step: Step, p: Term, q: Term) -> Sides:
    """2(q - p)² ≤ kl(p, q).

    It relaxes a bound on the divergence kl between two coins to one on the distance between their biases.

    Args:
        p: A term in [0, 1], usually the training loss.
        q: A term in [0, 1], usually the risk.

    Returns:
        The inequality, for every value of the variables.

    Raises:
        Refused: If the side condition that p and q lie in [0, 1] fails.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> print(derive.pinsker(s.train_loss, s.risk).inequality)
        2(L(W) - L̂(W))² ≤ kl(L̂(W)‖L(W))
    """
    return 2 * (q - p) ** 2, Call("kl", p, q)


@rule("the refined Pinsker inequality")
def refined_pinsker(step: Step, p: Term, q: Term) -> Sides:
    """q - p ≤ √(2q kl(p, q)), for p, q in [0, 1].

    It is sharper than `pinsker` where q is below 1/4, and leads to rates of 1/n at a small training loss.

    Args:
        p: A term in [0, 1], usually the training loss.
        q: A term in [0, 1], usually the risk.

    Returns:
        The inequality, for every value of the variables.

    Raises:
        Refused: If the side condition that p and q lie in [0, 1] fails.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> print(derive.refined_pinsker(s.train_loss, s.risk).inequality)
        L(W) - L̂(W) ≤ √(2kl(L̂(W)‖L(W)) L(W))
    """
    # Checked here because q = 0 cancels the kl, and its domain with it.
    step.needs(within(p, UNIT, "refined_pinsker"), within(q, UNIT, "refined_pinsker"))
    return q - p, sqrt(2 * q * Call("kl", p, q))


@rule("the fast-rate lemma for a coin")
def coin_fast_rate(step: Step, a: Term, b: Term, lam: Term, gamma: Term) -> Sides:
    """exp(λ(a - γb)) + exp(λ(b - γa)) ≤ 2, for a, b in [0, 1], λ, γ > 0 and exp(λ) + exp(-λγ) ≤ 2.

    Half the left side is the mean over a fair coin that picks one of the losses a and b for training, and leaves the
    other for testing. It is convex in (a, b), so the corners decide. The condition is one corner, and implies the
    others.

    Args:
        a: The loss on one example of a pair, in [0, 1].
        b: The loss on the other, in [0, 1].
        lam: The rate λ, which is positive.
        gamma: The positive factor γ on the training loss.

    Returns:
        The inequality. If λ or γ is a parameter, the condition on them stays open on the fact.

    Raises:
        Refused: If one of the side conditions fails.

    Example:
        >>> from genbounds import derive
        >>> s = derive.RandomSubset()
        >>> a, b = s.loss_on(s.Z0), s.loss_on(s.Z1)
        >>> fact = derive.coin_fast_rate(a, b, s.param("λ"), s.param("γ"))
        >>> print(fact.inequality)
        exp(λ (ℓ(W, Z1_i) - γ ℓ(W, Z0_i))) + exp(λ (ℓ(W, Z0_i) - γ ℓ(W, Z1_i))) ≤ 2
        >>> fact.conditions
        (2 - exp(-γ λ) - exp(λ) ≥ 0,)
    """
    role = "coin_fast_rate"
    step.needs(within(a, UNIT, role), within(b, UNIT, role), positive(lam, role), positive(gamma, role))
    step.needs(nonnegative(2 - exp(lam) - exp(-lam * gamma), role))
    return exp(lam * (a - gamma * b)) + exp(lam * (b - gamma * a)), sympy.Integer(2)


@rule("solve", structural=True, extended=("fact",))
def invert(step: Step, fact: Theorem, x: Term, lower: bool = False) -> Sides:
    """Solve kl(p, x) ≤ b, x² ≤ b, `|x| ≤ b` or δ ≤ binomial_cdf(k, n, x) for x. `lower` takes kl's lower end.

    The four conclusions are x ≤ kl_up(p, b), x ≤ √b, x ≤ b and x ≤ binomial_up(k, n, δ). Here kl_up(p, b) and kl_low(p,
    b) are the largest and the smallest q with kl(p, q) ≤ b, and binomial_up(k, n, δ) is the largest bias at which the
    cdf is at least δ. `Fact.isolate` brings a fact into one of these forms first.

    Args:
        fact: An inequality of one of the four forms.
        x: The term to solve for.
        lower: Whether to conclude kl_low(p, b) ≤ x instead. It is for a kl only.

    Returns:
        The bound on x, with the confidence and the assumptions of the fact.

    Raises:
        Refused: If the fact has none of these forms in x, or `lower` is asked of anything but a kl.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> h = s.hypothesis()
        >>> tail = derive.chernoff(derive.maurer(s.loss_of(h), s.Z)).rearrange(1 / s.n)
        >>> print(derive.invert(tail, s.risk_of(h), lower=True).inequality)
        kl_low(L̂(h), ln(2√n/δ)/n) ≤ L(h)
    """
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
    """From -t p - log(1 - q + q e^-t) ≤ b for all t > 0, q ≤ kl_up(p, b). For p ≤ q the supremum over t is kl(p, q).

    Here kl_up(p, b) is the largest q with kl(p, q) ≤ b. The lemma turns the family of bounds that `bernoulli_moment`
    gives, one for each rate, into the best of them.

    Args:
        fact: The inequality, which must hold for all t at once.
        t: The rate, a parameter that ranges over all positive numbers.
        p: A term in [0, 1], usually the training loss.
        q: A term in [0, 1], usually the risk.

    Returns:
        The bound on q, with the confidence and the assumptions of the fact.

    Raises:
        Refused: If t is fixed before the data or the fact assumes anything of it, if the fact does not have this form
            with p, q and b free of t, or if the side condition that p and q lie in [0, 1] fails.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> t = s.param("t")
        >>> linear = derive.to_average(derive.bernoulli_moment(s.loss, s.Z, -t)).rearrange(1 / s.n)
        >>> print(derive.kl_variational(linear, t, derive.E(s.train_loss), derive.E(s.risk)).inequality)
        E[L] ≤ kl_up(E[L̂], I(W;Z)/n)
    """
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
