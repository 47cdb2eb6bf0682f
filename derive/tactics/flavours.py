"""From one exponential inequality, a bound of each flavour.

The inequality is a moment bound E exp(f) ≤ M over the sample, which holds for each hypothesis; or its tilted form,
E exp(f - log dp/dq) ≤ M under the joint law, which names its own posterior and prior. What is left out of a call is
the setting's own: its learner or a posterior ρ, a prior Q, and δ.
"""

from __future__ import annotations

import sympy
from sympy import exp, log

from ..kernel.algebra.normal_form import normal, split, summands
from ..kernel.lemmas.measures import change_of_measure, donsker_varadhan, jensen
from ..kernel.lemmas.moments import tensorize
from ..kernel.rules.tails import Sources, markov
from ..kernel.settings import Setting
from ..kernel.syntax.nodes import Refused, Term, expect
from ..kernel.syntax.printing import show
from ..kernel.syntax.symbols import Coordinate
from ..kernel.syntax.terms import Distribution, LogRatio, Mean, is_closed
from ..kernel.theorem import Theorem
from ..vocabulary import E
from .basic import apply, apply_jensen, apply_markov, average, scaled
from .rewriting import using


def _core(moment: Theorem) -> Mean:
    expect(moment, Theorem, "the exponential inequality")
    _, core = split(moment.lhs, lambda factor: not isinstance(factor, Mean))
    if not (isinstance(core, Mean) and isinstance(core.body, sympy.exp) and moment.setting):
        raise Refused(f"{show(moment.lhs)} is no exponential moment; start from hoeffding, maurer or the like")
    return core


def exponent(moment: Theorem) -> Term:
    """The f of a moment bound E exp(f) ≤ M."""
    return _core(moment).body.args[0]


def over_sample(moment: Theorem) -> Theorem:
    """A moment over one example as one over its sample. A bound that varies with the hypothesis joins the exponent."""
    entry = _core(moment).laws[-1].out
    if not isinstance(entry, Coordinate):
        raise Refused(f"{show(moment.lhs)} is not over one example; average a pointwise fact with .average(P(s.Z.i))")
    if (scale := normal(moment.lhs / _core(moment))) != 1:  # the normal form moves a constant out of the exponent
        moment = scaled(moment, 1 / scale)
    return tensorize(moment, exponent(moment), entry.sample, normalised=not is_closed(moment.rhs))


def _setting(moment: Theorem) -> Setting:
    _core(moment)
    assert moment.setting is not None
    return moment.setting


def _sample(moment: Theorem) -> Sources:
    """What a moment is taken over. Whatever else it depends on may count as fixed."""
    return tuple(law.out.family for law in _core(moment).laws)


def _posterior_if_tilted(moment: Theorem, *laws: Distribution | None) -> Distribution | None:
    ratios = [-x for x in summands(exponent(moment)) if isinstance(-x, LogRatio) and (-x).p in _core(moment).laws]
    if ratios and any(laws):
        raise Refused(f"the inequality already has the posterior {ratios[0].p} and the prior {ratios[0].q}; give none")
    return ratios[0].p if ratios else None


def _in_logarithms(fact: Theorem, moment: Theorem) -> Theorem:
    """Bound the moment on the right of a fact, and take the logarithm of both sides."""
    return apply(using(fact, moment), log)


def tilt(moment: Theorem, posterior: Distribution | None = None, prior: Distribution | None = None) -> Theorem:
    """E exp(f - log dposterior/dprior)/M ≤ 1, under the joint law of the data and the hypothesis."""
    s = _setting(moment)
    changed = change_of_measure(exp(exponent(moment)), posterior or s.learner, prior or s.prior())
    bounded = using(average(changed), moment)
    return scaled(bounded, 1 / bounded.rhs)


def to_average(moment: Theorem, posterior: Distribution | None = None, prior: Distribution | None = None) -> Theorem:
    """E f ≤ E KL(posterior‖prior) + log M. By default the prior is the best one, so that term is the information."""
    s, f = _setting(moment), exponent(moment)
    if _posterior_if_tilted(moment, posterior, prior):
        return _in_logarithms(jensen(exp(f), _core(moment).laws), moment)
    change = donsker_varadhan(f, posterior or s.learner, prior or s.marginal)
    return using(apply_jensen(average(change)), moment)


def to_pac_bayes(
    moment: Theorem, posterior: Distribution | None = None, prior: Distribution | None = None, delta: Term | None = None
) -> Theorem:
    """With probability 1 - δ: E_posterior f ≤ KL(posterior‖prior) + log(M/δ).

    It holds for all posteriors at once, unless the inequality is tilted.
    """
    s, f = _setting(moment), exponent(moment)
    delta = s.probability() if delta is None else delta
    if own := _posterior_if_tilted(moment, posterior, prior):
        tail = using(jensen(exp(f), (own,)), markov(E(exp(f), own), delta))
        return _in_logarithms(tail, moment)
    change = donsker_varadhan(f, posterior or s.posterior(), prior or s.prior())
    return using(apply_markov(change, delta, over=_sample(moment)), moment)


def to_single_draw(
    moment: Theorem, posterior: Distribution | None = None, prior: Distribution | None = None, delta: Term | None = None
) -> Theorem:
    """With probability 1 - δ over the data and the learner's output: f ≤ log dposterior/dprior + log(M/δ)."""
    s, f = _setting(moment), exponent(moment)
    delta = s.probability() if delta is None else delta
    if _posterior_if_tilted(moment, posterior, prior):
        return chernoff(moment, delta)
    posterior, prior = posterior or s.learner, prior or s.prior()
    tail = markov(exp(f - LogRatio(posterior, prior)), delta, _sample(moment))
    under_prior = using(tail, change_of_measure(exp(f), posterior, prior))
    return _in_logarithms(under_prior, moment)


def chernoff(moment: Theorem, delta: Term | None = None) -> Theorem:
    """With probability 1 - δ, for one hypothesis that is fixed before the sample: f ≤ log(M/δ)."""
    delta = _setting(moment).probability() if delta is None else delta
    tail = markov(exp(exponent(moment)), delta, _sample(moment))
    return _in_logarithms(tail, moment)
