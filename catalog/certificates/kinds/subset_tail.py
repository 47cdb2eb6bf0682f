"""What the kinds of a random-subset study share: the lists that are fixed before the data, and the union over them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ....derive.kernel import Refused, Setting
from ..admission import IS_IID, IS_NOT_PICKED, CertificateKind
from ..budget import Charge, for_each_of
from ..record import Certificate

STDS = tuple(2 ** (2 - k / 2) for k in range(36))  # of the posterior
WIDENINGS = (1.0, *(1 + 2.0**-k for k in range(15)))  # the prior's std over the posterior's
LAMS = np.geomspace(0.002, 0.68, 48)
GAMMAS = -np.log(2 - np.exp(LAMS)) / LAMS * (1 + 1e-9)  # just inside the condition, which the bounds check
PRIORS = len(STDS) * len(WIDENINGS)
SCALES = ("posterior_std", "prior_std")


class RandomSubsetKind(CertificateKind):
    """A certificate about a learner that sees one example of each pair."""

    settings = "the RandomSubset setting"
    is_planned = False

    @classmethod
    def suits(cls, setting: Setting) -> bool:
        return setting.selection_coins is not None

    @classmethod
    def assumptions(cls, n: int) -> tuple[str, ...]:
        unseen = f"the initial weights and the arguments were chosen without looking at the {2 * n:,} examples"
        coins = "the learner has seen only the picked half, and the prior has not seen which half was picked"
        return IS_IID, unseen, coins, *cls.further_assumptions, IS_NOT_PICKED


class SubsetTailKind(RandomSubsetKind):
    """A bound on the loss of the unpicked half. Its ledger pays for every prior, and for every pair (λ, γ)."""

    risk_name = "loss on the unpicked half"
    is_loss_an_upper_limit = True

    def inputs(self, measured: Mapping[str, float], parameters: Mapping[str, float]) -> dict[str, float]:
        """The scales are no inputs of the bound, but must be among those that are paid for."""
        std, prior_std = (parameters.get(name, math.nan) for name in SCALES)
        if not _is_listed((std, prior_std), ((x, x * widening) for x in STDS for widening in WIDENINGS)):
            raise Refused(f"the stds {std} and {prior_std} are not on the lists that a study pays for")
        given = {name: x for name, x in parameters.items() if name not in SCALES}
        if unlisted := sorted(set(given) - {"delta", "lam", "gamma"}):
            raise Refused(f"a study pays for no choice of the parameter {unlisted[0]!s:.80}")
        rates = given.get("lam", math.nan), given.get("gamma", math.nan)
        if _has_rates(given) and not _is_listed(rates, zip(LAMS, GAMMAS, strict=True)):
            raise Refused(f"(lam, gamma) is {rates}, which is not on the list that a study pays for")
        return super().inputs(measured, given)

    def value(self, inputs: Mapping[str, float]) -> float:
        """A negative density can take a fast rate below 0. A value above 1 is kept, to show how far off it is."""
        return max(0.0, self.bound.rigorous(**inputs))

    def ledger(self, parameters: Mapping[str, float], parts: Sequence[Certificate] = ()) -> tuple[Charge, ...]:
        count, purpose = PRIORS, f"the slow rate, for each of {PRIORS} priors"
        if _has_rates(parameters):
            count, purpose = PRIORS * len(LAMS), f"the fast rate, for each of {PRIORS} priors and {len(LAMS)} rates"
        unions = (for_each_of(count, Charge(purpose, charge.delta)) for charge in super().ledger(parameters))
        return *unions, *self.measuring_charges(parameters)

    @classmethod
    def measuring_charges(cls, parameters: Mapping[str, float]) -> tuple[Charge, ...]:
        """What the measurements cost. These lines end the ledger, and bounds on the same measurements share them."""
        return ()


def _has_rates(parameters: Mapping[str, float]) -> bool:
    return "lam" in parameters or "gamma" in parameters


def _is_listed(pair: tuple[float, float], listed: Iterable[tuple[float, float]]) -> bool:
    """Machines differ in the last digits of a list."""
    return any(math.isclose(pair[0], a, rel_tol=1e-12) and math.isclose(pair[1], b, rel_tol=1e-12) for a, b in listed)
