"""The PAC-Bayes-kl inequality, before it is solved for the risk, and its two ends."""

from ....derive import E, Fact, P, algebra, am_gm, invert, let, log, maurer, named, to_pac_bayes, uniform
from ....derive.kernel import Distribution, Setting, Term


def kl_inequality(s: Setting, f: Term | None = None, posterior: Distribution | None = None) -> Fact:
    """kl(sample mean, mean) of a term in [0, 1], by default the loss, is small for every posterior.

    Both sides of it hold on one event.
    """
    moment = maurer(s.loss if f is None else f, s.Z)
    # Donsker-Varadhan moves from the prior to every posterior, and Markov's inequality pays δ for the prior's moment.
    mean_kl = to_pac_bayes(moment, posterior or s.posterior(), s.prior(), s.probability())
    # kl is convex, so the kl of the means is at most the mean kl.
    return mean_kl.jensen()


def seeger_bound(s: Setting, posterior: Distribution) -> Fact:
    """PAC-Bayes-kl with n + 1 in place of 2√n."""
    larger_moment = am_gm(s.n, 1).apply(log)
    return kl_inequality(s, posterior=posterior).using(larger_moment).isolate()


def mean_losses(s: Setting, posterior: Distribution | None = None) -> tuple[Term, Term]:
    """A posterior's training loss and risk."""
    posterior = posterior or s.posterior()
    return E(s.train_loss, posterior), E(s.risk, posterior)


def kl_end(s: Setting, f: Term, name: str, delta: Term, width: Term = 1, lower: bool = False) -> Fact:
    """An end of PAC-Bayes-kl for a term in [0, 1]. The input `name` is `width` times its mean on the sample."""
    sample_mean = E(f, s.posterior(), uniform(s.Z))
    mean = E(f, s.posterior(), P(s.Z.i))
    # kl(sample mean, mean) ≤ b, solved for the mean.
    small_kl = kl_inequality(s, f).at(s.probability(), delta).rearrange(1 / s.n)
    end = invert(small_kl.weaken(let("b", small_kl.rhs)), mean, lower)
    # The input takes the place of the sample mean, with which both ends rise.
    given = named(name, width * sample_mean, high=1 if width == 1 else None) / width
    if lower:
        return end.using(algebra(given, sample_mean))
    return end.using(algebra(sample_mean, given))
