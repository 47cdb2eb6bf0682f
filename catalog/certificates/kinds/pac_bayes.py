"""A fact that can certify a posterior: the risk averaged over its draws."""

from __future__ import annotations

from collections.abc import Mapping

from ....derive import E, Fact, named, uniform
from ....derive.display import text
from ....derive.kernel import Batch, DeclaredLaw, KullbackLeibler, Param, Refused, Sample, Term, setting_of
from ....derive.meaning import RISK, as_mean_loss
from ..admission import CertificateKind, divergence_from


class PacBayesKind(CertificateKind):
    """A bound on a posterior's risk by its KL term and a Monte Carlo estimate of its training loss."""

    kind, flavour = "pac-bayes", "PAC-Bayes"
    subject = "a randomised predictor"
    needed = "a pac-bayes certificate needs a PAC-Bayes bound on the risk of any posterior, such as pac_bayes_kl"
    fields = ("n", "n_prior", "train_loss", "n_draws", "kl")
    is_randomised = True

    @classmethod
    def default_bound(cls, zero_one: bool) -> str:
        return "pac_bayes_kl"

    def measured_terms(self) -> Mapping[Term, str]:
        loss, divergence = self.sampled_loss(self.fact), self.divergence_in(self.fact)
        return {loss: "train_loss"} if divergence is None else {loss: "train_loss", divergence: "kl"}

    def statistic_terms(self) -> Mapping[Term, str]:
        """For draws that are each scored on a block, the spread of the scores."""
        return {draw_spread(self.posterior_of(self.fact)): "draw_spread"}

    def monte_carlo_sample(self) -> Sample:
        return self.setting.draws(self.posterior_of(self.fact))

    @property
    def before_sampling(self) -> Mapping[Term, str]:
        return {**self.measures, E(self.setting.train_loss, self.posterior_of(self.fact)): "train_loss"}

    @classmethod
    def posterior_of(cls, fact: Fact) -> DeclaredLaw:
        """The posterior whose risk the fact bounds."""
        setting, loss = cls.setting_of(fact), as_mean_loss(fact.lhs)
        law = loss.outer[0] if loss and loss.kind == RISK and len(loss.outer) == 1 else None
        if not isinstance(law, DeclaredLaw) or law != setting.posterior(law.label) or fact.lhs != E(setting.risk, law):
            raise Refused(
                f"{cls.needed}, and this one bounds {text(fact.lhs)}; declare the law with setting.posterior()"
            )
        return law

    @classmethod
    def divergence_in(cls, fact: Fact) -> KullbackLeibler | None:
        return divergence_from(cls.posterior_of(fact), fact, cls.setting_of(fact))

    @classmethod
    def sampled_loss(cls, fact: Fact) -> Term:
        """The Monte Carlo estimate of the posterior's training loss."""
        setting = cls.setting_of(fact)
        draws = setting.draws(cls.posterior_of(fact))
        return E(setting.loss_of(draws.i), uniform(draws), Batch(setting.index, (draws.index,)))


def draw_spread(posterior: DeclaredLaw) -> Term:
    """The mean squared distance of the draws' scores from the centre."""
    draws, score, centre = block_scores(posterior)
    return named("draw_spread", E((score - centre) ** 2, uniform(draws)), high=1)


def block_scores(posterior: DeclaredLaw) -> tuple[Sample, Term, Param]:
    """The draws, the mean loss of one of them on its block, and the guess at that loss."""
    setting = setting_of(posterior.out)
    draws = setting.draws(posterior)
    score = E(setting.loss_of(draws.i), Batch(setting.index, (draws.index,)))
    return draws, score, setting.param("centre", high=1, closed=True)
