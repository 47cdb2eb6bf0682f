"""From the arguments of a plan to the fact that it certifies by."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import TypeAlias

from ...derive import Fact, Refused, record, replay
from ...derive.kernel import Term
from ...derive.meaning import atoms, flavour
from ...numeric import Bound
from ..certificates.admission import CertificateKind
from ..certificates.issuing import KINDS
from ..certificates.kinds.pac_bayes import PacBayesKind
from ..certificates.kinds.recursive import stage_fact
from ..registry import get

AnyBound: TypeAlias = str | Fact | Bound
BEST = ("pac-bayes", "single-draw", "held-out")
_BY_FLAVOUR = {"single-draw": "single-draw", "uniform": "held-out"}
_BOUNDED = {"subgaussian": "unit-subgaussian", "unbounded": "unit"}


def read_kinds(kind: object) -> tuple[str, ...]:
    if kind is None:
        return ()
    kinds = (BEST if kind == "best" else (kind,)) if isinstance(kind, str) else kind
    if not isinstance(kinds, Sequence) or not all(isinstance(name, str) for name in kinds):
        raise TypeError(f"kind must be a name or a list of names, not {kind!r:.80}")
    if not kinds or not set(kinds) <= set(KINDS) or len(set(kinds)) < len(kinds):
        raise ValueError(f"kind is {kind!r}; it must be best, or one or more of {', '.join(KINDS)}, each once")
    return tuple(kinds)


def read_delta(delta: object) -> float:
    if isinstance(delta, bool) or not isinstance(delta, Real):
        raise TypeError(f"delta must be a number in (0, 1), not {delta!r}")
    if not 0 < float(delta) < 1:
        raise ValueError(f"delta is {delta}; it must be in (0, 1)")
    return float(delta)


def read_parameters(params: Mapping[str, float] | None) -> dict[str, float]:
    if not isinstance(params, Mapping | None):
        raise TypeError(f"params must map names to numbers, as in {{'lam': 0.1}}, not {params!r}")
    for name, value in (params or {}).items():
        if isinstance(value, bool) or not isinstance(value, Real):
            raise TypeError(f"the parameter {name} must be one number, not {value!r}")
    return {name: float(value) for name, value in (params or {}).items()}


def default_bound(kind: str | None, zero_one: bool) -> AnyBound:
    if kind == "held-out":
        return "clopper_pearson" if zero_one else "chernoff_kl"
    return stage_fact() if kind == "recursive" else "single_draw_kl" if kind == "single-draw" else "pac_bayes_kl"


def compiled_bound(bound: AnyBound) -> Bound:
    if not isinstance(bound, str | Fact | Bound):
        raise TypeError(f"bound must be an id of the catalogue, a Fact or a compiled bound, not {bound!r:.80}")
    return get(bound) if isinstance(bound, str) else Bound(bound) if isinstance(bound, Fact) else bound


def kind_of(bound: Bound) -> str:
    return _BY_FLAVOUR.get(flavour(bound.fact), "pac-bayes")


@lru_cache(64)
def prepared(fact: Fact, kind: str, is_listed: bool) -> Fact:
    """The fact for a loss in [0, 1], which the Monte Carlo step needs, and for every prior of a list."""
    setting = KINDS[kind].setting_of(fact)
    if setting.losses == "interval":
        raise Refused(f'a certificate is about a loss in [0, 1]; derive the bound in {type(setting).__name__}("unit")')
    if setting.losses in _BOUNDED:
        fact = replay(record(fact), losses=_BOUNDED[setting.losses], work=None)
    if not is_listed:
        return fact
    setting, divergence = KINDS[kind].setting_of(fact), KINDS[kind].divergence_in(fact)
    if divergence is None or divergence.q.among is not None:
        raise Refused("priors= needs a bound with one declared prior, which is not already one of a list")
    listed = setting.prior(f"{divergence.q.label}_k", among=setting.size("n_priors"))
    return fact.at(divergence.q, listed).union_over(listed)


@lru_cache(64)
def complete(fact: Fact, kind: str, zero_one: bool, estimated: Callable[[Fact, Term], Fact]) -> CertificateKind:
    """The fact with its Monte Carlo step, if its kind needs one, checked and compiled."""
    if kind == "pac-bayes" and PacBayesKind.sampled_loss(fact) not in set(atoms(fact.rhs)):
        fact = estimated(fact, PacBayesKind.setting_of(fact).probability("delta_mc"))
    return KINDS[kind](fact, zero_one)
