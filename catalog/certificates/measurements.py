"""Joining measurements to the inputs of a bound, by the term that an input stands for, never by its name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...derive.display import text
from ...derive.kernel import Param, Refused, Setting, Term, normal
from ...numeric.compiler import Evaluator

WHOLE_SAMPLE, ERRORS = "whole sample", "errors"  # these two are computed from other measurements


def join(bound: Evaluator, setting: Setting, measures: Mapping[Term, str]) -> dict[str, str]:
    """For each input that is not a parameter, the measurement that gives its value.

    `measures` names the measurement of each term. The sizes of the setting's samples are always measured.
    """
    by_term = {normal(term): name for term, name in measures.items()}
    by_term |= {setting.n * term: ERRORS for term, name in by_term.items() if name == "train_loss"}
    by_term[setting.n] = "n"
    if setting.split_off_sample is not None:
        n_prior = setting.split_off_sample.index.size
        by_term |= {n_prior: "n_prior", setting.n + n_prior: WHOLE_SAMPLE}
    terms = {name: bound.term(name) for name in bound.inputs}
    for name, term in terms.items():
        if term not in by_term and not isinstance(term, Param):
            meaning = bound.input(name).meaning if term is None else text(getattr(term, "term", term))
            raise Refused(f"the bound needs {name}, which is {meaning}, and a certificate does not measure that")
    return {name: by_term[term] for name, term in terms.items() if term in by_term}


def values_of(joined: Mapping[str, str], measured: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each joined input. In `measured`, n counts only the examples that the bound is evaluated on."""

    def value(measurement: str) -> Any:
        if measurement == WHOLE_SAMPLE:
            return measured["n"] + measured["n_prior"]
        return _errors(measured["train_loss"], measured["n"]) if measurement == ERRORS else measured[measurement]

    return {name: value(measurement) for name, measurement in joined.items()}


def _errors(loss: float, n: int) -> int:
    total = loss * n
    errors = round(total)
    if abs(errors - total) > 1e-6 + 1e-8 * total:
        raise Refused(f"a loss of {loss} on {n} examples is no whole number of errors")
    return errors
