"""PAC-Bayes bounds that gain where the loss varies little."""

from ...derive import (
    E,
    Fact,
    P,
    Standard,
    algebra,
    exp,
    invert,
    let,
    log,
    maximum,
    minimum,
    named,
    suppose,
    tangent,
    tensorize,
    to_pac_bayes,
    unexpected,
    uniform,
)
from ...derive.kernel import Setting, Term
from ..registry import entry
from .pac_bayes import kl_inequality


def kl_end(s: Setting, f: Term, name: str, delta: Term, width: Term = 1, lower: bool = False) -> Fact:
    """An end of PAC-Bayes-kl for a term in [0, 1]. The input `name` is `width` times its mean on the sample."""
    seen, mean = E(f, s.posterior(), uniform(s.Z)), E(f, s.posterior(), P(s.Z.i))
    small = kl_inequality(s, f).at(s.probability(), delta).rearrange(1 / s.n)
    end = invert(small.weaken(let("b", small.rhs)), mean, lower)
    given = named(name, width * seen, high=1 if width == 1 else None) / width
    return end.using(algebra(given, seen) if lower else algebra(seen, given))


@entry("Mhammedi, Grünwald & Guedj 2019")
def pac_bayes_unexpected_bernstein() -> Fact:
    """A bound by the mean squared loss. The loss needs no lower limit, so it may be an excess loss."""
    s = Standard("at-most")
    lam = s.param("λ", among=s.size("grid_size"))
    pointwise = unexpected(lam * s.loss, let("u", lam * s.loss_domain.high)).rearrange(exp(lam * s.risk))
    one = pointwise.average(P(s.Z.i)).using(tangent(-lam * s.risk).rearrange(exp(lam * s.risk)))
    fact = to_pac_bayes(tensorize(one, log(pointwise.lhs), s.Z)).union_over(lam, s.probability()).isolate()
    square = named("train_sq_loss", E(s.loss**2, s.posterior(), uniform(s.Z)))
    return fact.weaken(fact.rhs.subs(square.term, square))


@entry("Wu & Seldin 2022")
def pac_bayes_split_kl() -> Fact:
    """PAC-Bayes-kl on the parts of the loss above and below `split`, which gains where most losses lie near it.

    For a loss in [loss_min, loss_max], the inputs are the means of max(0, loss - split) and max(0, split - loss).
    """
    s = Standard("unbounded")
    low, split, high = (s.param(name, low=None) for name in ("loss_min", "split", "loss_max"))
    # The two widths are positive parameters at first, so that the kernel knows their signs.
    up, down, x, delta = s.param("up"), s.param("down"), s.loss - split, s.probability()
    plus, minus = minimum(1, maximum(0, x / up)), minimum(1, maximum(0, -x / down))
    parts = algebra(minimum(x, up), up * plus + minimum(x, 0)).using(algebra(minimum(x, 0), -down * minus))
    fact = parts.average(s.posterior(), P(s.Z.i)).using(kl_end(s, plus, "train_plus", delta / 2, up))
    fact = fact.using(kl_end(s, minus, "train_minus", delta / 2, down, lower=True))
    fact = fact.at(up, let("U", high - split)).at(down, let("D", split - low))
    unclipped = suppose(x, let("U", high - split), "the loss is at most loss_max").apply(lambda y: minimum(x, y))
    return unclipped.average(s.posterior(), P(s.Z.i)).using(fact).isolate()
