"""Seeded random derivations, each step of which is refused or judged by the oracle."""

import random
from collections import Counter

import small_cases as small
import sympy
from kernel_names import FACT_RULES, HOLE, Call, Param
from oracle import judge, leaves, terms_of
from small_cases import X, Y, a, b, c, delta, eps, k, lam, listed, s, u

from genbounds import derive as d
from genbounds.derive import E, Refused

MOVES_IN_A_DERIVATION = 12
LARGEST_TERM = 40  # operations; beyond it a step is slow, and its values overflow


class Derivation:
    """Each move proposes a next step from the fact at hand."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.fact = None

    def pick(self, *options):
        return self.rng.choice(options)

    def parameter(self):
        return self.pick(*(leaves(terms_of(self.fact), Param) or [u]))

    def spare(self):
        """A parameter that the fact does not use yet."""
        used = leaves(terms_of(self.fact), Param)
        return next((p for p in (a, b, c) if p not in used), lam)

    def term(self, depth=1):
        if depth == 0 or self.rng.random() < 0.4:
            return self.pick(*small.SCALARS, X, Y, E(X), eps, delta, k)
        left, right = self.term(depth - 1), self.term(depth - 1)
        return self.pick(left + right, left - right, left * right, self.pick(*small.functions_of(left)))

    def start(self):
        kind = self.rng.random()
        if kind < 0.3:
            return self.pick(*small.tails())
        if kind < 0.4:
            return d.markov(self.pick(X, small.mixture(u)) + eps, delta).rearrange(1, -eps)
        if kind < 0.6:
            slack = self.pick(0, eps, eps * X, lam * Y)
            return d.markov(small.mixture(self.pick(u, listed)) + slack, self.pick(delta, delta, delta / 2, c))
        if kind < 0.75:
            level = self.pick(delta, delta / 2)
            return d.chernoff(d.hoeffding(s.loss_of(small.h), s.Z, self.pick(lam, lam + eps)), level)
        return self.lemma()

    def lemma(self):
        name = self.pick("algebra", "algebra", "am_gm", "bennett", "pinsker", "refined_pinsker", "tangent")
        return d.tangent(self.term(2)) if name == "tangent" else FACT_RULES[name](self.term(), self.term())

    # Algebra, which leaves conditions and premises behind.

    def monotone(self):
        return FACT_RULES["monotone"](self.fact, self.pick(*small.CONTEXTS))

    def rearrange(self):
        summand = self.pick(*sympy.Add.make_args(self.fact.lhs + self.fact.rhs))
        return self.fact.rearrange(self.pick(1, 1, self.term()), self.pick(0, -summand, self.term()))

    def raise_right(self):
        slack = self.pick(eps, lam * u + 1 / lam, small.x**2, self.term())
        return small.raised(self.fact, self.pick(self.spare(), self.spare() + slack, self.fact.rhs + slack))

    def lower_left(self):
        """Put a new parameter for the coefficient of a statistic, so that the old one moves into a condition."""
        statistic = self.pick(X, Y)
        return small.lowered(self.fact, self.fact.lhs.coeff(statistic) * statistic, self.spare() * statistic)

    def suppose(self):
        return FACT_RULES["using"](self.fact, d.suppose(self.fact.rhs, self.spare(), "a reason"), HOLE)

    def add(self):
        other = self.pick(self.lemma, lambda: self.pick(*small.tails()))()
        return FACT_RULES["using"](self.fact.rearrange(1, other.lhs), other, self.fact.rhs + HOLE)

    def average(self):
        return FACT_RULES["average"](self.fact, (self.pick(d.P(s.Z), small.normal),))

    def invert(self):
        return d.invert(self.fact, self.pick(self.parameter(), X, sympy.sqrt(self.fact.lhs)), self.pick(False, True))

    # The ledger.

    def markov(self):
        return FACT_RULES["using"](self.fact, d.markov(self.fact.rhs, self.pick(delta, small.HALF)), HOLE)

    def at(self):
        value = self.pick(0, 1, X, 1 - Y, d.ceiling(1 + X), self.parameter(), self.spare(), self.term())
        return self.fact.at(self.parameter(), value)

    def at_itself(self):
        p = self.parameter()
        return self.fact.at(p, self.pick(*small.functions_of(self.pick(p, p - small.HALF))))

    def limit(self):
        p = self.pick(eps, self.parameter())
        return self.fact.limit(p, self.pick(p.domain.low, p.domain.low, p.domain.high))

    def release(self):
        """If it can, a parameter that occurs on one side alone."""
        left, right = (leaves([side], Param) for side in (self.fact.lhs, self.fact.rhs))
        lopsided = [p for p in (*left, *right) if (p in left) != (p in right) and p in self.fact.fixed - {delta}]
        return self.fact.release(self.pick(*lopsided, self.parameter()))

    def infimum(self):
        return FACT_RULES["infimum"](self.fact, self.pick(lam, eps))

    def union(self):
        grid = self.pick(1 / k, Call("min", k - 1, 1), k, a / k, delta / k, sympy.sqrt(small.HALF - delta))
        share, finite = self.pick((1 / (k * (k + 1)), False), (2**-k, False), (small.HALF, True), (1, True))
        return self.fact.union(k, self.parameter(), grid, delta, share, finite)

    def union_over(self):
        return self.fact.union_over(listed)

    def weighted_union(self):
        return self.fact.weighted_union(small.h, delta)

    def to_probability(self):
        return d.to_probability(self.fact)

    def from_probability(self):
        return d.from_probability(d.to_probability(self.fact), self.fact.lhs, self.fact.rhs)

    ALGEBRA = (monotone, rearrange, raise_right, lower_left, lower_left, suppose, add, average, invert)
    LEDGER = (markov, at, at, at_itself, limit, limit, release, infimum, union, union_over)
    MOVES = (*ALGEBRA, *LEDGER, to_probability, from_probability)

    def next_move(self):
        if self.fact is None:
            return Derivation.start
        if small.h in self.fact.fixed and self.rng.random() < 0.3:  # few facts allow this move
            return Derivation.weighted_union
        return self.pick(*self.MOVES)


def fuzz(seed):
    """Run one derivation. Returns how many steps of each rule were tested, and raises at a fault."""
    derivation, tested = Derivation(seed), Counter()
    for _ in range(MOVES_IN_A_DERIVATION):
        move = derivation.next_move()
        try:
            fact = move(derivation)
        except Refused:
            continue
        except Exception as error:
            error.add_note(f"seed {seed}, in {move.__name__}, after\n{derivation.fact}")
            raise
        if sympy.count_ops(fact.lhs - fact.rhs) <= LARGEST_TERM:
            tested[fact.rule] += judge(fact)
            derivation.fact = fact
    return tested
