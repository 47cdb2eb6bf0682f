"""A certificate as text, and as a card in a notebook. No verified number rests on it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import Decimal

from ..derive.display import Card, Phrase, Remarks, certificate_card, phrase_text
from .certificates.digits import confidence, printable, rounded_up
from .certificates.ranges import UNIT_RANGE
from .certificates.record import Certificate
from .lower_limit import contradiction
from .paragraph import Paragraph, paragraph


class CertificateReport:
    """What a certificate's methods call to show it."""

    contradiction = staticmethod(contradiction)

    def headline(self, certificate: Certificate) -> str:
        doubt = "; contradicted by its test data" if certificate.contradiction else ""
        return f"<Certificate: {_claim(certificate)}{doubt}>"

    def as_text(self, certificate: Certificate) -> str:
        lines = [_claim(certificate)]
        for label, phrases in _remarks(certificate).items():
            lines += [f"  {'' if j else label:18} {phrase_text(phrase)}" for j, phrase in enumerate(phrases)]
        return "\n".join(lines)

    def as_card(self, c: Certificate) -> Card:
        risk, value = c.chosen.definition.risk_name, Decimal(_value(c))
        return certificate_card(risk, value, confidence(c.delta), c._facts(), _remarks(c))

    def as_paragraph(self, c: Certificate, names: Mapping[str, str | None]) -> Paragraph:
        """`names` holds the user's own words for the model and the data."""
        for what, name in names.items():
            if name is not None and not isinstance(name, str):
                raise TypeError(f"{what} must be text, not {name!r:.80}")
        kind, remarks = c.chosen.definition, _remarks(c)
        rows = {label: list(map(phrase_text, phrases)) for label, phrases in remarks.items()}
        subject = rows["kind"][0].partition(": ")[2] if "kind" in rows else kind.subject
        rows |= {"loss": [_loss_in_words(c)], "predictor": [subject], "theorem": [_theorem(c)]}
        rows |= {what: [name] for what, name in names.items() if name}
        value = f"{_value(c)} {_named(c, 'unit')}".rstrip()
        return paragraph(kind.risk_name, value, confidence(c.delta), _provisos(c), rows)


def install() -> None:
    Certificate._report = CertificateReport()


def _claim(c: Certificate) -> str:
    risk = c.chosen.definition.risk_name
    value = f"{_value(c)} {_named(c, 'unit')}".rstrip()
    return f"{risk} ≤ {value} with probability at least {confidence(c.delta)}{_provisos(c)}"


def _provisos(c: Certificate) -> str:
    return "".join(f", assuming the lemma {name}" for name in c.assumed)


def _theorem(c: Certificate) -> str:
    named = f"the bound {c.bound}, whose derivation" if c.bound else "a derivation that"
    return f"{named} its kernel has checked"


def _loss_in_words(c: Certificate) -> str:
    name, (low, high) = _named(c, "loss"), c.loss_range
    if c.zero_one:
        return f"is the {name or '0-1 loss'}"
    values = f"runs from {low:.10g} to {high:.10g} {_named(c, 'unit')}".rstrip()
    return f"is the {name}, which {values}" if name else values


def _value(c: Certificate) -> str:
    """With more digits for a narrow range that is far from 0, since its ends share the first ones."""
    low, high = c.loss_range
    shared = math.floor(math.log10(max(-low, high) / (high - low)))
    return rounded_up(c.value, 4 + max(0, shared), exactly=shared > 0)


def _named(c: Certificate, what: str) -> str:
    name = c.details.get(what)
    return "" if name is None else printable(name)


def _loss(c: Certificate) -> list[Phrase]:
    name, unit, (low, high) = _named(c, "loss"), _named(c, "unit"), c.loss_range
    if not name and not unit and c.loss_range == UNIT_RANGE:
        return []
    if c.zero_one and name == "0-1 loss":  # which says its range
        return [[name]]
    values = "0 or 1" if c.zero_one else f"from {low:.10g} to {high:.10g} {unit}".rstrip()
    rescaled = "" if c.loss_range == UNIT_RANGE else "; the theorem is about it rescaled to [0, 1]"
    return [[f"{name}, {values}{rescaled}" if name else f"{values}{rescaled}"]]


def _remarks(c: Certificate) -> Remarks:
    """The rows that every certificate has, as its kind rewords them."""
    kind, warning = c.chosen.definition, c.contradiction
    others = f"; the {kind.learnt_apart} was learnt on {c.n_prior:,} others" if c.n_prior else ""
    estimated = "" if c.n_draws is None else f", estimated from {c.n_draws:,} independent terms"
    broken = _named(c, "non_finite_outputs")
    charges = [[f"{charge.delta:.4g} for {charge.purpose}"] for charge in c.ledger]
    remarks: Remarks = {
        "WARNING": [[warning]] if warning else [],
        "kind": [[f"{kind.kind}: {kind.subject}"]],
        "loss": _loss(c),
        **{what: [[name]] for what in ("model", "data") if (name := _named(c, what))},
        "bound": [[f"{c.bound}: " if c.bound else "", c.fact]],
        "examples": [[f"{c.n:,}{others}"]],
        "training loss": [[f"{c.train_loss:.4g}{estimated}"]],
        "not finite": [[f"{broken} outputs scored, each counted as the worst loss"]] if broken else [],
        "sampling": [[str(c.details["sampling"])]] if "sampling" in c.details else [],
        **{what: [[name]] for what in ("grouping", "evaluation") if (name := _named(c, what))},
        "KL": [] if c.kl is None else [[f"{c.kl:.4g} nats"]],
        "info density": [] if c.info_density is None else [[f"{c.info_density:.4g} nats"]],
        "also measured": _listed(c.statistics),
        "parameters": _listed({name: x for name, x in c.parameters.items() if not name.startswith("delta")}),
        "δ ledger": [*charges, [f"{c.delta:.6g} in total"]],
        "held-out baseline": [] if c.baseline is None else [[_baseline(c, c.baseline)]],
        "test error": []
        if c.test_error is None
        else [[f"{c.test_error:.4g} (an estimate, and no part of the certificate)"]],
        "assuming": [[assumption] for assumption in c.assumptions],
    }
    return {label: phrases for label, phrases in c._reworded(remarks).items() if phrases}


def _baseline(c: Certificate, baseline: float) -> str:
    smaller = "baseline" if baseline < c.value else "certificate"
    method = "Clopper-Pearson" if c.zero_one else "Chernoff-kl"
    return f"{rounded_up(baseline)} ({method} for the prior network alone, at the same δ; the {smaller} is smaller)"


def _listed(values: Mapping[str, float]) -> list[Phrase]:
    return [[", ".join(f"{name} = {x:.4g}" for name, x in values.items())]] if values else []
