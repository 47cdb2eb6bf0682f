"""How well any learner can do on a class of binary classifiers. These statements are cited, not derived."""

from ...derive import Fact, Standard, cite, exp, log, maximum, sqrt
from ...derive.kernel import Term
from ..registry import entry
from .classical import SLIDES

s = Standard("zero-one")
d = s.size("d")
# Constants and not parameters: the sample size m is the one for these values, so they cannot be given others.
eps, delta, small = (s.statistic(name, low=0, high=1, closed=False) for name in ("ε", "δ", "c"))


def sample_complexity(lower: Term, upper: Term, source: str) -> Fact:
    """lower/C ≤ m ≤ C upper, as one inequality."""
    m, constant = s.statistic("m", low=1), s.statistic("C", low=1)
    provided = (small - eps, small - delta, d - 2)
    return cite(maximum(lower / m, m / upper), constant, f"{source}; C and c are universal", provided=provided)


@entry("Hellström 2020, Thm 1", flavour="uniform", symbolic=True)
def vc_sample_complexity() -> Fact:
    """m is the least sample size at which some learner comes within ε of the best risk in a class of binary classifiers
    of VC dimension d, with probability 1 - δ, whatever the distribution. It is known up to a universal factor C.
    """
    rate = (d + log(1 / delta)) / eps**2
    return sample_complexity(rate, rate, "Hellström 2020, Thm 1")


@entry("Hellström 2020, Thm 2", flavour="uniform", symbolic=True)
def vc_realizable_sample_complexity() -> Fact:
    """As `vc_sample_complexity`, but only for the distributions under which some member of the class has risk 0."""
    confidence = log(1 / delta)
    return sample_complexity((d + confidence) / eps, (d * log(1 / eps) + confidence) / eps, "Hellström 2020, Thm 2")


@entry(f"{SLIDES}, slide 19, with constants added", target=lambda fact: fact.rhs, d="vc_dim")
def vc_lower() -> Fact:
    """A lower bound for binary classifiers that shatter d = `vc_dim` inputs. For each learner, under some distribution,
    the risk exceeds the best in the class by more than this with probability at least 1/8.
    """
    reason = "by two-point tests, each learner has a distribution with P(L - best_loss > excess) ≥ 1/8"
    return cite(sqrt(d / s.n) / 16, s.statistic("excess", low=0, high=1), reason, provided=(s.n - d,))


@entry("follows from random labels on rare shattered inputs", target=lambda fact: fact.rhs, d="vc_dim")
def vc_realizable_lower() -> Fact:
    """A lower bound for binary classifiers that shatter d = `vc_dim` inputs. R is the expected risk of the best learner
    under its worst distribution, among those under which some member of the class has risk 0.
    """
    reason = "by random labels on rare inputs, each learner has a realizable distribution with E[L] this large"
    risk = s.statistic("R", low=0, high=1)
    return cite((d - 1) / (2 * exp(1) * (s.n + 1)), risk, reason, provided=(d - 2, s.n + 2 - d))
