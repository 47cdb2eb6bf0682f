"""The functions with which a derivation writes its terms."""

from __future__ import annotations

import sympy

from .kernel.algebra.expectations import mean
from .kernel.algebra.normal_form import normal
from .kernel.lemmas.measures import mutual_information
from .kernel.lemmas.symmetry import rademacher_complexity
from .kernel.settings import Exact
from .kernel.syntax.dependence import joint_law
from .kernel.syntax.nodes import Term, ordered
from .kernel.syntax.primitives import Growth, Information, Prediction, Sensitivity, Value, VCDimension, Weight
from .kernel.syntax.symbols import (
    ClassOf,
    Conditional,
    Coordinate,
    Domain,
    Hypothesis,
    Index,
    Law,
    Noise,
    Output,
    Random,
    Sample,
    StandardNormal,
    Uniform,
    Variable,
    spelled,
)
from .kernel.syntax.terms import (
    HOLE,
    Alias,
    Call,
    Density,
    Distribution,
    KullbackLeibler,
    LogRatio,
    Loss,
    Sup,
    as_term,
    free,
    mentions,
)
from .meaning.quantities import GUARD


def _settled(term: Term) -> Term:
    """In `fact.apply(lambda x: E(x, law))` the body is not known yet, so its binder must not be dropped as unused."""
    return term if mentions(term, HOLE) else normal(term)


def E(term: Term, *laws: Law) -> Term:
    """An expectation: under the given laws, outermost first, or by default under the true law of everything."""
    term = as_term(term)
    return _settled(mean(laws or joint_law(free(term)), term))


def P(variable: Random, *given: Random) -> Conditional:
    """The true law of a variable, given others."""
    return Conditional(variable, given)


def uniform(sample: Sample | Index) -> Uniform:
    """The uniform law of a sample's index, so that `E(f, uniform(Z))` is the sample mean of f."""
    return Uniform(sample if isinstance(sample, Index) else sample.index)


def total(term: Term, over: Sample | Index) -> Term:
    """The sum over a sample, or over an index."""
    return normal(uniform(over).out.size * E(term, uniform(over)))


def gaussian(noise: Noise) -> tuple[Term, StandardNormal]:
    """The value of a noise variable, and the standard normal law to average it under."""
    return Value(noise), StandardNormal(noise)


def sup(term: Term, h: Hypothesis | Output | Sample) -> Term:
    """The supremum over the class of a hypothesis, or over all values of an output or a sample."""
    return _settled(Sup(h, term))


def KL(p: Distribution, q: Distribution) -> Term:
    """The divergence KL(p‖q), in nats."""
    return normal(KullbackLeibler(p, q))


def log_ratio(p: Distribution, q: Distribution) -> Term:
    """The information density log dp/dq, at the drawn hypothesis."""
    return normal(LogRatio(p, q))


def density(p: Distribution, q: Distribution) -> Term:
    """dp/dq, at the hypothesis. It is 0 where p has no mass."""
    return normal(Density(p, q))


def information(a: Random, b: Random, *given: Random) -> Term:
    """The mutual information I(a; b | given), in nats."""
    return normal(mutual_information(a, b, given))


def rademacher(f: Term, h: Hypothesis | Output, over: Sample) -> Term:
    """The empirical Rademacher complexity of f over the class of h, without an absolute value."""
    return normal(rademacher_complexity(as_term(f), h, over))


def kl(p: Term, q: Term) -> Term:
    """The divergence between coins of bias p and q."""
    return normal(Call("kl", p, q))


def indicator(a: Term, b: Term) -> Term:
    """1 if a > b, otherwise 0."""
    return normal(Call("step", as_term(a) - as_term(b)))


def binomial_cdf(k: Term, n: Term, q: Term) -> Term:
    """P(Binomial(n, q) ≤ k)."""
    return normal(Call("binomial_cdf", k, n, q))


def maximum(a: Term, b: Term) -> Term:
    return normal(Call("max", a, b))


def minimum(a: Term, b: Term) -> Term:
    return normal(Call("min", a, b))


def ceiling(term: Term) -> Term:
    return normal(Call("ceiling", term))


def loss(w: Variable, example: Coordinate) -> Term:
    """The loss of any hypothesis on the entry of any sample."""
    return Loss(w, example)


def information_in(seen: tuple[Term, ...], x: Coordinate, *given: Sample) -> Term:
    """The information that the values of some losses, predictions or statistics hold about one entry."""
    return Information(seen, x, given)


def prediction(w: Variable, example: Coordinate) -> Term:
    """What a hypothesis predicts on an example. With the example, it determines the loss."""
    return Prediction(w, example)


def growth(seen: tuple[Term, ...], h: Hypothesis) -> Term:
    """The most patterns that these losses or statistics take over their samples, as h runs through its class."""
    return Growth(ordered(seen), h)


def vc_dimension(h: Hypothesis) -> Term:
    """The VC dimension of the losses of the class of h, or 1 if that is more."""
    return VCDimension(h)


def class_of(h: Hypothesis) -> ClassOf:
    return ClassOf(h)


def weight(member: Hypothesis | ClassOf) -> Term:
    """The fixed weight of one of countably many hypotheses or classes. The weights sum to at most 1."""
    return Weight(member)


def sensitivity(term: Term, sample: Sample) -> Term:
    """The most that replacing one entry of the sample can move the term."""
    return Sensitivity(term, sample)


def let(label: str, term: Term) -> Term:
    """An abbreviation. The kernel's algebra treats it as one symbol, and unfolds it only to prove a step."""
    return normal(Alias(spelled(label), term, None))


def named(label: str, term: Term, low: Exact | None = 0, high: Exact | None = None, integer: bool = False) -> Term:
    """A term whose value the compiled bound takes as an input, from `low` to `high`."""
    ends = (-sympy.oo if low is None else as_term(low)), (sympy.oo if high is None else as_term(high))
    return normal(Alias(spelled(label), term, Domain(*ends, integer=integer)))


def guard(term: Term) -> Term:
    """1 if the term is at most 0, otherwise 0. A claim that is multiplied by it is made only in that case."""
    return let(GUARD, 1 - Call("step", term))
