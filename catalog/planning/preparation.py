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
from ..certificates.kinds import BestKind, HeldOutKind, PacBayesKind, SingleDrawKind
from ..certificates.record import KINDS
from ..registry import get
from .recursion import stage_fact

AnyBound: TypeAlias = str | Fact | Bound
KindClass: TypeAlias = type[CertificateKind]
_SHORTHANDS = {BestKind.kind: (PacBayesKind.kind, SingleDrawKind.kind, HeldOutKind.kind)}
_BOUNDED = {"subgaussian": "unit-subgaussian", "unbounded": "unit"}


def planned_kinds() -> dict[str, KindClass]:
    return {name: kind for name, kind in KINDS.items() if kind.is_planned}


def read_kinds(kind: object) -> tuple[KindClass, ...]:
    if kind is None:
        return ()
    names = _SHORTHANDS.get(kind, (kind,)) if isinstance(kind, str) else kind
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"kind must be a name or a list of names, not {kind!r:.80}")
    known = planned_kinds()
    if not names or not set(names) <= set(known) or len(set(names)) < len(names):
        raise ValueError(f"kind is {kind!r}; it must be best, or one or more of {', '.join(known)}, each once")
    return tuple(known[name] for name in names)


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


def default_bound(kind: KindClass, zero_one: bool) -> AnyBound:
    return stage_fact() if kind.is_later_stage else kind.default_bound(zero_one)


def compiled_bound(bound: AnyBound) -> Bound:
    if not isinstance(bound, str | Fact | Bound):
        raise TypeError(f"bound must be an id of the catalogue, a Fact or a compiled bound, not {bound!r:.80}")
    if isinstance(bound, str):
        return get(bound)
    return Bound(bound) if isinstance(bound, Fact) else bound


def kind_of(bound: Bound) -> KindClass:
    """The first kind of the bound's family. If there is none, the default kind will say why it refuses."""
    family = flavour(bound.fact), "code_bits" in bound.inputs
    return next((kind for kind in planned_kinds().values() if family_of(kind) == family), PacBayesKind)


def asks_only_for_messages(kind: object, bound: AnyBound | None) -> bool:
    """Whether every kind that these arguments of a plan ask for pays by the length of a message."""
    kinds = read_kinds(kind) or (PacBayesKind if bound is None else kind_of(compiled_bound(bound)),)
    return all(asked.has_message for asked in kinds)


def family_of(kind: KindClass) -> tuple[str, bool]:
    """Kinds of one family take the same bounds."""
    return kind.flavour, kind.has_message


@lru_cache(64)
def prepared(fact: Fact, kind: KindClass, is_listed: bool) -> Fact:
    """The fact for a loss in [0, 1], which the Monte Carlo step needs, and for every prior of a list."""
    setting = kind.setting_of(fact)
    if setting.losses == "interval":
        raise Refused(f'a certificate is about a loss in [0, 1]; derive the bound in {setting.printed_name}("unit")')
    if setting.losses in _BOUNDED:
        fact = replay(record(fact), losses=_BOUNDED[setting.losses], work=None)
    if not is_listed:
        return fact
    setting, divergence = kind.setting_of(fact), kind.divergence_in(fact)
    if divergence is None or divergence.q.among is not None:
        raise Refused("priors= needs a bound with one declared prior, which is not already one of a list")
    listed = setting.prior(f"{divergence.q.label}_k", among=setting.size("n_priors"))
    return fact.at(divergence.q, listed).union_over(listed)


@lru_cache(64)
def complete(fact: Fact, kind: KindClass, zero_one: bool, estimated: Callable[[Fact, Term], Fact]) -> CertificateKind:
    """The fact with its Monte Carlo step, if its kind needs one, checked and compiled."""
    needs_estimate = kind.is_randomised and not kind.is_later_stage
    if needs_estimate and PacBayesKind.sampled_loss(fact) not in set(atoms(fact.rhs)):
        fact = estimated(fact, kind.setting_of(fact).probability("delta_mc"))
    return kind(fact, zero_one)


@lru_cache(64)
def tunable(certified: CertificateKind) -> Bound:
    """The same formula as a bound that can choose its free parameters."""
    return Bound(certified.fact, target=certified.fact.lhs, names=certified.names)
