"""Facts that can certify a Gaussian ρ = N(w, I) around a linear classifier w, and that classifier itself."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from ....derive import E, Fact
from ....derive.display import Remarks, text
from ....derive.kernel import DeclaredLaw, KullbackLeibler, Output, Premise, Refused, Setting, Term
from ..admission import IS_IID, IS_NOT_PICKED, CertificateKind, divergence_from, inserted
from ..budget import Charge, equal_share
from ..digits import rounded_up
from ..record import NAMES, Certificate


def centre(setting: Setting) -> Output:
    """The linear classifier, which may depend on all the examples."""
    return setting.output("w", setting.Z)


def gaussian_posterior(setting: Setting) -> DeclaredLaw:
    return setting.prior("ρ", given=(centre(setting),))


class LinearGibbsKind(CertificateKind):
    """A bound on the risk of ρ by its exact training loss and its KL term, for every one of `n_priors` priors."""

    kind, flavour = "linear-gibbs", "PAC-Bayes"
    subject = "the Gibbs classifier of a kernel machine"
    needed = "a linear-gibbs certificate needs a PAC-Bayes bound on the risk of ρ(W|w), for each of n_priors priors"
    settings = "the Standard setting"
    risk_name = "Gibbs risk"
    fields = ("n", "n_prior", "train_loss", "kl")
    is_planned = False
    cited = (  # the two measurements rest on these
        "the KL of ρ = N(w, I) from Q = N(w₀, I) is ‖w - w₀‖²/2",
        "ρ errs on (x, y) with probability Φ(-y⟨w, φ(x)⟩/‖φ(x)‖)",
    )

    @classmethod
    def suits(cls, setting: Setting) -> bool:
        return setting.is_one_stream

    @classmethod
    def divergence_in(cls, fact: Fact) -> KullbackLeibler | None:
        setting = cls.setting_of(fact)
        return divergence_from(gaussian_posterior(setting), fact, setting)

    def risk(self) -> Term:
        return E(self.setting.risk, gaussian_posterior(self.setting))

    def measured_terms(self) -> Mapping[Term, str]:
        fact, setting = self.fact, self.setting
        if fact.lhs != self.risk():
            raise Refused(f"{self.needed}, and this one bounds {text(fact.lhs)}")
        divergence = self.divergence_in(fact)
        is_for_all = not any(isinstance(choice, DeclaredLaw) for choice in fact.fixed)
        if divergence is None or divergence.q.among != setting.size("n_priors") or not is_for_all:
            raise Refused(f"{self.needed}, and this one does not hold for all of them at once")
        return {E(setting.train_loss, gaussian_posterior(setting)): "train_loss", divergence: "kl"}

    def ledger(self, parameters: Mapping[str, float], parts: Sequence[Certificate] = ()) -> tuple[Charge, ...]:
        if "n_priors" not in parameters:
            raise Refused(f"{self.needed}, and n_priors is not among its parameters")
        priors = int(parameters["n_priors"])
        shared = f", shared equally among {priors:,} priors" if priors > 1 else ""
        return tuple(Charge(f"the PAC-Bayes bound{shared}", charge.delta) for charge in super().ledger(parameters))

    @classmethod
    def baseline_delta(cls, delta: float, parameters: Mapping[str, float]) -> float:
        """The prior was chosen with the examples of the bound, so the baseline pays for the same search."""
        return equal_share(delta, int(parameters["n_priors"]))

    @classmethod
    def assumptions(cls, n: int, fixed: str = "the kernels and the priors") -> tuple[str, ...]:
        return IS_IID, f"{fixed} were chosen without looking at the {n:,} examples", IS_NOT_PICKED

    @classmethod
    def reworded(cls, certificate: Certificate, remarks: Remarks) -> Remarks:
        c = certificate
        settings = {name: x for name, x in c.details.items() if name not in NAMES}
        chosen = (f"{name} = {x:.4g}" if isinstance(x, float) else f"{name} = {x}" for name, x in settings.items())
        rows = inserted(remarks, "KL", {"machine": [[", ".join(chosen)]]})
        rows |= {"kind": [], "parameters": []}
        rows["training loss"] = [[f"{c.train_loss:.4g}, the Gibbs classifier's, computed exactly"]]
        rows["δ ledger"] = [[f"{charge.delta:.6g} for {charge.purpose}"] for charge in c.ledger]
        rows["cited, not proved"] = [[result] for result in cls.cited]
        if c.n_prior and c.prior_loss is None:
            rows["examples"] = [[f"{c.n:,}; the scaling was fitted on {c.n_prior:,} others"]]
        if c.baseline is not None:
            source = "Clopper-Pearson for the prior's SVM alone; an alternative, which costs its own δ"
            rows["held-out baseline"] = [[f"{rounded_up(c.baseline)} ({source})"]]
        return rows


class CentreBound(LinearGibbsKind):
    """The second fact of the same certificate: a bound on the risk of w itself, which cites that ρ is symmetric."""

    needed = "the deterministic value needs a bound on the risk of w, for each of n_priors priors"
    symmetry = "ρ is symmetric about w, so half of it errs where w does"

    def risk(self) -> Term:
        return self.setting.risk_of(centre(self.setting))

    def cited_premises(self) -> Collection[Premise]:
        setting = self.setting
        sides = setting.loss_of(centre(setting)), 2 * E(setting.loss, gaussian_posterior(setting))
        about_one_law = (premise for premise in self.fact.premises if not premise.claim.forall)  # not all are symmetric
        return [premise for premise in about_one_law if (premise.claim.lhs, premise.claim.rhs) == sides]

    def value(self, inputs: Mapping[str, float]) -> float:
        """Above 1 it says nothing, and is shown as it is."""
        return self.bound.rigorous(**inputs)
