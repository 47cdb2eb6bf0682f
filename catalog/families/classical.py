"""One hypothesis, and finite or countable classes of them."""

from collections.abc import Callable

from ... import derive
from ...derive import (
    Fact,
    HoldOut,
    Standard,
    algebra,
    binomial_cdf,
    cdf_inversion,
    chernoff,
    from_probability,
    hoeffding,
    log,
    maximum,
    named,
    union_over_splits,
    weight,
)
from ...derive.kernel import Term
from ..registry import entry

SLIDES = "Shawe-Taylor & Rivasplata 2018"


def two_sided(tail: Callable[[int], Fact]) -> Fact:
    """|x| ≤ b, where tail(sign) is sign·x ≤ b. The failure probabilities add."""
    above, below = tail(1), tail(-1)
    either = algebra(abs(above.lhs), maximum(above.lhs, below.lhs))
    return either.using(above.apply(lambda x: maximum(x, below.lhs))).using(
        below.apply(lambda x: maximum(above.rhs, x))
    )


def with_half_delta(s: Standard, fact: Fact) -> Fact:
    """Weaken ln(1/δ) to ln(2/δ), as a proof with one more event would have it. The confidence stays 1 - δ."""
    return fact.using(algebra(log(1 / s.probability()), log(2 / s.probability())))


def hoeffding_tail(s: Standard, sign: int, delta: Term) -> Fact:
    """Hoeffding's inequality for the gap of one hypothesis, times a sign."""
    h, lam = s.hypothesis(), s.param("λ")
    return chernoff(hoeffding(s.loss_of(h), s.Z, sign * lam), delta).isolate(sign * s.gap_of(h)).minimize(lam)


@entry("Hellström 2020, Lemma 2")
def hoeffding_subgaussian() -> Fact:
    """Hoeffding's inequality for one hypothesis with a sub-Gaussian loss. The lower end holds on the same event."""
    s = Standard()
    return two_sided(lambda sign: hoeffding_tail(s, sign, s.probability() / 2)).isolate()


@entry(f"{SLIDES}, slide 15")
def single_function() -> Fact:
    """Hoeffding's inequality for one hypothesis that has not seen the sample."""
    s = Standard("unit")
    return hoeffding_tail(s, 1, s.probability()).isolate()


@entry("Hoeffding 1963; Langford 2005", train_loss="test_loss")
def chernoff_kl() -> Fact:
    """The test-set bound for a loss in [0, 1]. The hypothesis must not have seen the n examples."""
    s = Standard("unit")
    return derive.chernoff_kl(s.loss_of(s.hypothesis()), s.Z, s.probability())


@entry("Clopper & Pearson 1934")
def clopper_pearson() -> Fact:
    """The exact test-set bound for a count of errors. The hypothesis must not have seen the n examples."""
    s = Standard("zero-one")
    h, delta = s.hypothesis(), s.probability()
    cdf = binomial_cdf(s.n * s.train_loss_of(h), s.n, s.risk_of(h))
    return from_probability(cdf_inversion(s.loss_of(h), s.Z, delta), delta, cdf).isolate()


@entry(f"{SLIDES}, slide 16")
def finite_class() -> Fact:
    """Every member of a finite class generalizes at once, at the price of the log of its size."""
    s = Standard("unit")
    h, delta, lam = s.hypothesis(among=s.size("class_size")), s.probability(), s.param("λ")
    single = chernoff(hoeffding(s.loss_of(h), s.Z, lam), delta).minimize(lam)
    return single.union_over(h, delta)


def occam(single: Fact) -> Fact:
    """A bound for one hypothesis holds for every word of a prefix-free code, since 2^-length sums to at most 1."""
    s = Standard("unit")
    h = s.hypothesis()
    nats = -log(weight(h))
    return single.weighted_union(h, s.probability()).using(algebra(nats, log(2) * named("code_bits", nats / log(2))))


@entry("follows from Hoeffding's inequality and a weighted union bound")
def occam_hoeffding() -> Fact:
    """Occam's razor. `code_bits` is the hypothesis's length in a fixed prefix-free code, or -log₂ of a prior mass."""
    return occam(single_function())


@entry("Langford 2005")
def occam_kl() -> Fact:
    """Occam's razor in kl form, the bound for a compressed model. The code must be prefix-free and fixed."""
    return occam(chernoff_kl())


@entry("Littlestone & Warmuth 1986", flavour="uniform", n_prior="n_kept")
def sample_compression() -> Fact:
    """For a hypothesis that a fixed map rebuilds from `n_kept` of the examples, in sample order, and nothing else.

    The data may decide which are kept, and how many. The training loss is taken on the other examples.
    """
    s = HoldOut("unit")
    delta, rebuilt = s.probability(), s.output("h", s.Z_prior)
    return union_over_splits(derive.chernoff_kl(s.loss_of(rebuilt), s.Z, delta), delta)
