"""Derive the fixed theorems that certificates use, and store them as data. `make docs` runs this."""

from __future__ import annotations

import json

from ...derive import E, Fact, P, Standard, cite, maurer, record, to_pac_bayes
from ..certificates.kinds.linear_gibbs import CentreBound, centre, gaussian_posterior
from ..certificates.studies import STUDY_THEOREMS
from ..certificates.theorems import PATH
from ..registry import get


def standard_facts() -> dict[str, Fact]:
    return {id: get(id).fact for id in ("clopper_pearson", "chernoff_kl", *STUDY_THEOREMS)} | _linear_facts()


def _linear_facts() -> dict[str, Fact]:
    """`pac_bayes_kl` for any of `n_priors` priors, and twice that by the argument of `pac_bayes_svm`."""
    s = Standard("zero-one")
    rho, prior, delta = gaussian_posterior(s), s.prior(among=s.size("n_priors")), s.probability()
    gibbs = to_pac_bayes(maurer(s.loss, s.Z), rho, prior, delta).jensen().union_over(prior, delta).isolate()
    majority = cite(s.loss_of(centre(s)), 2 * E(s.loss, rho), CentreBound.symmetry)
    return {"linear_gibbs": gibbs, "linear_centre": majority.average(P(s.Z.i)).using(gibbs)}


if __name__ == "__main__":
    lines = [f"  {json.dumps(name)}: {json.dumps(record(fact))}" for name, fact in standard_facts().items()]
    PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
