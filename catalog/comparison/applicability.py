"""What a user has stated about a learning problem, and what an entry needs beyond it.

Only the names of the inputs decide here, never their values, so the entries that pass are known before the data.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from ...derive.kernel import COUNT, LOSSES, NONNEGATIVE, PROBABILITY, REAL, UNIT, Domain
from ...numeric.compiler import NUMPY, Input, suggestion
from ..registry import get, ids, require_id
from .index import INDEX
from .profiles import AMBIGUOUS, Profile, profile

DEFAULT_DELTA = 0.05
SETTINGS = {
    "standard": "the learner sees n i.i.d. examples",
    "hold-out": "the prior sees n_prior of n i.i.d. examples, chosen blindly, and losses are taken on the others",
    "random-subset": "fair coins pick the learner's examples from n i.i.d. pairs, and the prior may see both of each",
}
_BOUNDED = ("interval", "at-most", "subgaussian")
# The kinds of loss that each kind is a case of. By Hoeffding's lemma a loss in an interval is sub-Gaussian.
_IMPLIED = {"zero-one": ("unit", *_BOUNDED), "unit": _BOUNDED, "interval": ("subgaussian",)}
_KINDS = ("zero-one", "unit", *_BOUNDED, "unbounded")
OF_UNIT_LOSS = {"sigma": 0.5, "loss_range": 1, "loss_max": 1}
TEST_LOSSES = ("errors", "test_loss", "train_loss")  # of a fixed hypothesis: three names for one measurement


@cache
def profiles() -> dict[str, Profile]:
    return {id: INDEX.get(id) or profile(get(id)) for id in ids()}


@dataclass(frozen=True)
class Lack:
    """Something that an entry needs. `brief` is the same for all entries that need such a thing."""

    brief: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.brief}: {self.detail}" if self.detail else self.brief


class Situation:
    """The stated assumptions, the `given` inputs, and the inputs that follow from them."""

    def __init__(
        self, inputs: Mapping[str, Any], setting: str | None, loss: str, fixed_hypothesis: bool, assume: Iterable[str]
    ) -> None:
        self.loss, self.fixed_hypothesis = _one_of("loss", loss, _KINDS), fixed_hypothesis
        self.is_unit = loss in ("unit", "zero-one")
        self.given = {name: self._read(name, value) for name, value in inputs.items()}
        self.setting = _setting(setting, self.given)
        if np.any(np.greater_equal(self.given.get("n_prior", 0), self.given.get("n", math.inf))):
            raise ValueError(f"n_prior is {self.given['n_prior']}; it must be less than n, the whole sample")
        self.assumed = tuple(dict.fromkeys(map(require_id, assume)))
        self._premises = {premise for id in self.assumed for premise in profiles()[id].premises}
        self._entries = [entry for entry in profiles().values() if entry.setting == self.setting]
        self.senses = {name: self._sense(name) for name in self.given}
        self.supplied = {"delta": DEFAULT_DELTA} | self._loss_constants()
        self._observed = self._test_losses()

    def inputs_for(self, entry: Profile) -> dict[str, Any]:
        """Those that are known of the inputs that an entry reads, in the sense in which it reads them."""
        # Any other entry means something else by these names, such as an expectation, or a loss on fewer examples.
        supplied = self.supplied | (self._observed if entry.fixed_hypothesis else {})
        known = {name: x for name, x in supplied.items() if name not in entry.senses}
        known |= {name: x for name, x in self.given.items() if self.senses[name] == entry.senses.get(name, "")}
        return {name: known[name] for name in entry.reads if name in known}

    def lacks(self, id: str) -> list[Lack]:
        entry, found = profiles()[id], []
        if not entry.quantity:
            return [Lack("a value", "it is symbolic")]
        if entry.setting != self.setting:
            found.append(Lack(f"setting={entry.setting}", SETTINGS[entry.setting]))
        if entry.loss not in (self.loss, "unbounded", *_IMPLIED.get(self.loss, ())):
            found.append(Lack(f"loss={entry.loss}", LOSSES[entry.loss]))
        if entry.fixed_hypothesis and not self.fixed_hypothesis:
            found.append(Lack("fixed_hypothesis", "the hypothesis has not seen the n examples"))
        if unstated := [premise for premise in entry.premises if premise not in self._premises]:
            found.append(Lack("its premises (assume=ID)", "; ".join(unstated)))
        known = self.inputs_for(entry)
        for name in entry.reads:
            if name not in known and name not in self.given:
                found.append(Lack(name + " (fixed in advance)" * (name in entry.fixed)))
            elif name not in known and entry.setting == self.setting:
                sense = entry.senses.get(name, f"the plain {name}")
                here = self.senses[name] or f"the plain {name}"
                found.append(Lack(f"{name} in its own sense (assume=ID)", f"it reads {sense}, and here it is {here}"))
        return found

    def statement(self) -> list[str]:
        """The assumptions in words."""
        said = [f"{self.setting} setting: {SETTINGS[self.setting]}", LOSSES[self.loss]]
        said += ["the hypothesis has not seen the n examples"] * self.fixed_hypothesis
        said += [f"the premises of {id}" for id in self.assumed if profiles()[id].premises]
        unusual = [name for name in (*AMBIGUOUS, *OF_UNIT_LOSS) if self.senses.get(name)]
        return said + [f"{name} is {self.senses[name]}" for name in unusual]

    def _read(self, name: str, value: object) -> Any:
        """Ranges that hold for every entry are checked here, since no entry may apply, or one may get a share of δ."""
        known = {name for entry in profiles().values() for name in (*entry.inputs, *entry.tuned)}
        if name not in known:
            hint = suggestion(name, sorted(known)) or "`genbounds list` names the inputs of every bound"
            raise TypeError(f"no bound has the input {name!r:.80}; {hint}")
        array = NUMPY.convert(name, value)
        if np.isnan(array).any():
            raise ValueError(f"{name} is nan; it must be a number")
        losses = UNIT if self.is_unit else REAL
        ranges = {"n": COUNT, "delta": PROBABILITY, "delta_mc": PROBABILITY, "train_loss": losses, "test_loss": losses}
        ranges |= {"errors": Domain(NONNEGATIVE.low, integer=True)} | dict.fromkeys(OF_UNIT_LOSS, NONNEGATIVE)
        if name in ranges:
            require_single(name, array)
            try:
                Input(name, name, ranges[name]).read(array, NUMPY)
            except ValueError as error:
                why = f", as {LOSSES[self.loss]}; state another kind of loss" if ranges[name] is UNIT else ""
                raise ValueError(f"{error}{why}") from None
        return value if type(value) is int else array.tolist()

    def _sense(self, name: str) -> str:
        """A name has one sense in a comparison: that of the entries that the user points to, or else the commonest."""
        readers = [entry for entry in self._entries if name in entry.reads]
        meant = {profiles()[id].senses.get(name, ""): id for id in self.assumed if profiles()[id] in readers}
        # An input such as n_draws, which only comes with another sense of the name, points to that sense.
        for other in self.given:
            takers = [entry for entry in self._entries if other in entry.reads]
            senses = {entry.senses.get(name, "") for entry in takers}
            if other != name and len(senses) == 1 and (sense := senses.pop()):
                meant.setdefault(sense, other)
        if len(meant) > 1:
            both = " and ".join(f"{sense or f'the plain {name}'} (for {cause})" for sense, cause in meant.items())
            raise ValueError(f"{name} cannot be both {both}; compare them in separate calls")
        usual = Counter(entry.senses.get(name, "") for entry in readers if not entry.premises)
        usual = usual or Counter(entry.senses.get(name, "") for entry in readers)
        return next(iter(meant)) if meant else max(usual, key=usual.__getitem__, default="")

    def _loss_constants(self) -> dict[str, Any]:
        constants: dict[str, Any] = dict(OF_UNIT_LOSS) if self.is_unit else {}
        if self.loss == "interval" and "loss_range" in self.given:
            constants["sigma"] = self.given["loss_range"] / 2
        return constants

    def _test_losses(self) -> dict[str, Any]:
        """The loss of a fixed hypothesis under the two names that were not given."""
        named = [name for name in TEST_LOSSES if name in self.given and not self.senses[name]]
        if not (self.fixed_hypothesis and named) or ("errors" in named and "n" not in self.given):
            return {}
        n = int(self.given.get("n", 1))
        if self.given.get("errors", 0) > n:
            raise ValueError(f"errors is {self.given['errors']}; it cannot exceed n = {n}")
        losses = [share(self.given[name], n, math.inf) if name == "errors" else self.given[name] for name in named]
        if not math.isclose(min(losses), max(losses)):
            listed = " and ".join(f"{name} = {self.given[name]}" for name in named)
            raise ValueError(f"{listed} disagree; a fixed hypothesis has one loss on the n examples, so give one")
        found = {"train_loss": max(losses), "test_loss": max(losses)}
        if "n" in self.given and self.is_unit:
            count = n * max(losses)  # 0.07 × 100 is a little over 7 in floats; any other fraction rounds up
            found["errors"] = round(count) if abs(count - round(count)) <= 4 * math.ulp(count) else math.ceil(count)
        return found


def share(whole: float, parts: int, towards: float) -> float:
    """whole/parts, rounded in the given direction."""
    nearest, exact = whole / parts, Fraction(whole) / parts
    return math.nextafter(nearest, towards) if nearest != exact and (nearest < exact) == (towards > 0) else nearest


def require_single(name: str, value: object, axes: int = 0) -> None:
    if np.ndim(value) > axes:  # type: ignore[arg-type]
        raise ValueError(f"{name} has several values; bounds are compared at one point, and plotted over many")


def _one_of(role: str, word: object, known: Collection[str]) -> str:
    if not isinstance(word, str) or word not in known:
        hint = f"{guess} It" if (guess := suggestion(word, known)) else "it"
        raise ValueError(f"{role} is {word!r:.60}; {hint} must be one of {', '.join(known)}")
    return word


def _setting(stated: str | None, given: Collection[str]) -> str:
    """With n_prior, the prior has seen data: a bound of another setting would take its KL for that of a blind prior."""
    if stated is None:
        return "hold-out" if "n_prior" in given else "standard"
    if _one_of("setting", stated, SETTINGS) != "hold-out" and "n_prior" in given:
        raise ValueError(f"n_prior belongs to the hold-out setting, and the setting is {stated}")
    return stated
