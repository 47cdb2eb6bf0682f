"""Derivations as data, replayed through the kernel and admitted by a kind.

A baseline, an SVM and a study need fixed theorems, as do the formats that hold no derivation. These are stored in
`theorems.json`, and get the same checks as a derivation from any other file.
"""

from __future__ import annotations

import json
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from ...derive import Fact, replay
from .admission import CertificateKind

PATH = Path(__file__).with_name("theorems.json")


@cache
def standard_derivations() -> dict[str, Any]:
    derivations: dict[str, Any] = json.loads(PATH.read_text(encoding="utf-8"))
    return derivations


@cache
def standard_fact(name: str) -> Fact:
    return replayed(standard_derivations()[name])


def replayed(derivation: Any) -> Fact:
    return replay(derivation, work=None)  # `verify` sets the limit, for all of its work


@lru_cache(64)
def admitted(kind: type[CertificateKind], fact: Fact, zero_one: bool) -> CertificateKind:
    return kind(fact, zero_one)
