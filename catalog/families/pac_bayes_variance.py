"""PAC-Bayes bounds that gain where the loss varies little."""

from ...derive import (
    E,
    Fact,
    P,
    Standard,
    algebra,
    exp,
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
from ..registry import entry
from .proofs.kl_inequalities import kl_end


@entry("Mhammedi, Grünwald & Guedj 2019")
def pac_bayes_unexpected_bernstein() -> Fact:
    """A bound by the mean squared loss. The loss needs no lower limit, so it may be an excess loss."""
    s = Standard("at-most")
    lam = s.param("λ", among=s.size("grid_size"))
    u = let("u", lam * s.loss_domain.high)
    # exp(-λ loss - c (λ loss)²) ≤ 1 - λ loss, for a c that depends on u alone. The square stays inside the exponent.
    pointwise = unexpected(lam * s.loss, u).rearrange(exp(lam * s.risk))
    # Over one example, the right side has the mean exp(λ risk) (1 - λ risk) ≤ 1.
    one_example = pointwise.average(P(s.Z.i))
    one_example = one_example.using(tangent(-lam * s.risk).rearrange(exp(lam * s.risk)))
    moment = tensorize(one_example, log(pointwise.lhs), s.Z)
    # Each λ of the grid gets an equal share of δ.
    bound = to_pac_bayes(moment).union_over(lam, s.probability()).isolate()
    # The mean squared loss becomes an input.
    square = named("train_sq_loss", E(s.loss**2, s.posterior(), uniform(s.Z)))
    return bound.weaken(bound.rhs.subs(square.term, square))


@entry("Wu & Seldin 2022")
def pac_bayes_split_kl() -> Fact:
    """PAC-Bayes-kl on the parts of the loss above and below `split`, which gains where most losses lie near it.

    For a loss in [loss_min, loss_max], the inputs are the means of max(0, loss - split) and max(0, split - loss).
    """
    s = Standard("unbounded")
    delta = s.probability()
    low, split, high = (s.param(name, low=None) for name in ("loss_min", "split", "loss_max"))
    # The two widths are positive parameters at first, so that the kernel knows their signs.
    up, down = s.param("up"), s.param("down")

    # 1. Clipped from above, x = loss - split is at most up × plus - down × minus, where plus and minus lie in [0, 1].
    x = s.loss - split
    plus = minimum(1, maximum(0, x / up))
    minus = minimum(1, maximum(0, -x / down))
    parts = algebra(minimum(x, up), up * plus + minimum(x, 0)).using(algebra(minimum(x, 0), -down * minus))

    # 2. PAC-Bayes-kl bounds the mean of plus from above and that of minus from below, for half of δ each.
    clipped = parts.average(s.posterior(), P(s.Z.i))
    clipped = clipped.using(kl_end(s, plus, "train_plus", delta / 2, up))
    clipped = clipped.using(kl_end(s, minus, "train_minus", delta / 2, down, lower=True))

    # 3. With the true widths, clipping changes nothing.
    upper_width, lower_width = let("U", high - split), let("D", split - low)
    clipped = clipped.at(up, upper_width).at(down, lower_width)
    unclipped = suppose(x, upper_width, "the loss is at most loss_max").apply(lambda y: minimum(x, y))
    return unclipped.average(s.posterior(), P(s.Z.i)).using(clipped).isolate()
