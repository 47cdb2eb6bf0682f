"""How well any learner can do on a class of binary classifiers. These statements are cited, not derived."""

from ...derive import Fact, Standard, cite, exp, log, sqrt
from ..registry import entry
from ..sources import SLIDES
from .proofs.cited import pac_parameters, sample_complexity


@entry("Hellström 2020, Thm 1", flavour="uniform", symbolic=True)
def vc_sample_complexity() -> Fact:
    """m is the least sample size at which some learner comes within ε of the best risk in a class of binary classifiers
    of VC dimension d, with probability 1 - δ, whatever the distribution. It is known up to a universal factor C.
    """
    s = Standard("zero-one")
    d, epsilon, delta = pac_parameters(s)
    rate = (d + log(1 / delta)) / epsilon**2
    return sample_complexity(s, rate, rate, "Hellström 2020, Thm 1")


@entry("Hellström 2020, Thm 2", flavour="uniform", symbolic=True)
def vc_realizable_sample_complexity() -> Fact:
    """As `vc_sample_complexity`, but only for the distributions under which some member of the class has risk 0."""
    s = Standard("zero-one")
    d, epsilon, delta = pac_parameters(s)
    lower = (d + log(1 / delta)) / epsilon
    upper = (d * log(1 / epsilon) + log(1 / delta)) / epsilon
    return sample_complexity(s, lower, upper, "Hellström 2020, Thm 2")


@entry(f"{SLIDES}, slide 19, with constants added", target=lambda fact: fact.rhs, d="vc_dim")
def vc_lower() -> Fact:
    """A lower bound for binary classifiers that shatter d = `vc_dim` inputs. For each learner, under some distribution,
    the risk exceeds the best in the class by more than this with probability at least 1/8.
    """
    s = Standard("zero-one")
    d, excess = s.size("d"), s.statistic("excess", low=0, high=1)
    reason = "by two-point tests, each learner has a distribution with P(L - best_loss > excess) ≥ 1/8"
    return cite(sqrt(d / s.n) / 16, excess, reason, provided=(s.n - d,))


@entry("follows from random labels on rare shattered inputs", target=lambda fact: fact.rhs, d="vc_dim")
def vc_realizable_lower() -> Fact:
    """A lower bound for binary classifiers that shatter d = `vc_dim` inputs. R is the expected risk of the best learner
    under its worst distribution, among those under which some member of the class has risk 0.
    """
    s = Standard("zero-one")
    d, risk = s.size("d"), s.statistic("R", low=0, high=1)
    reason = "by random labels on rare inputs, each learner has a realizable distribution with E[L] this large"
    return cite((d - 1) / (2 * exp(1) * (s.n + 1)), risk, reason, provided=(d - 2, s.n + 2 - d))
