"""Concentration for one hypothesis or one function of the sample, as ordinary functions over the trusted rules."""

from __future__ import annotations

from collections.abc import Callable

from sympy import log

from ..kernel.lemmas.differences import bounded_differences
from ..kernel.lemmas.moments import bernoulli_moment
from ..kernel.lemmas.scalars import kl_variational
from ..kernel.rules.structural import rearrange, release
from ..kernel.settings import setting_of
from ..kernel.syntax.nodes import Refused, Term
from ..kernel.syntax.printing import show
from ..kernel.syntax.symbols import Batch, DeclaredLaw, Param, Sample, generative
from ..kernel.theorem import Theorem
from ..meaning.quantities import TRAIN, as_mean_loss, atoms
from ..vocabulary import E, uniform
from .basic import isolate
from .flavours import chernoff
from .rewriting import using
from .tuning import minimize


def _rate(sample: Sample) -> Param:
    return setting_of(sample).param("t")


def mcdiarmid(f: Term, over: Sample, delta: Term) -> Theorem:
    """With probability 1 - δ: f ≤ E f + c √(n log(1/δ)/2), where changing one entry moves f by at most c."""
    t = _rate(over)
    tail = chernoff(bounded_differences(f, over, t), delta)
    return minimize(isolate(tail, f), t)


def chernoff_kl(f: Term, over: Sample, delta: Term) -> Theorem:
    """With probability 1 - δ: E f̂ ≤ kl_up(f̂, log(1/δ)/n), for the mean f̂ of n independent terms in [0, 1]."""
    t, n = _rate(over), over.index.size
    observed = E(f, uniform(over))
    expected = E(f, uniform(over), generative(over.i))
    # Each t gives a threshold for f̂ that does not depend on the sample, so all of them hold at once.
    tail = chernoff(bernoulli_moment(f, over, -t), delta)
    nested = release(isolate(tail, observed), t)
    variational = rearrange(nested, t, -t * observed + log(1 / delta) / n)
    return kl_variational(variational, t, observed, expected)


def sampled_loss_bound(posterior: DeclaredLaw, delta: Term) -> Theorem:
    """With probability 1 - δ over the draws, a posterior's training loss is at most kl_up(its estimate, …).

    Each of `n_draws` hypotheses is scored on a batch of the examples, which may be one example or all of them.
    """
    setting = setting_of(posterior.out)
    draws = setting.draws(posterior)
    score = E(setting.loss_of(draws.i), Batch(setting.index, (draws.index,)))
    return chernoff_kl(score, draws, delta)


def monte_carlo(
    fact: Theorem, delta: Term, estimate: Callable[[DeclaredLaw, Term], Theorem] = sampled_loss_bound
) -> Theorem:
    """Replace the posterior's training loss in a PAC-Bayes bound by a Monte Carlo estimate, at a further cost of δ."""
    losses = {as_mean_loss(node) for node in atoms(fact.rhs)}
    posteriors = [loss.outer[0] for loss in losses if loss and loss.kind == TRAIN and len(loss.outer) == 1]
    if len(posteriors) != 1 or not isinstance(posteriors[0], DeclaredLaw):
        raise Refused(f"{show(fact.rhs)} does not hold one posterior's training loss; isolate the risk first")
    return using(fact, estimate(posteriors[0], delta))
