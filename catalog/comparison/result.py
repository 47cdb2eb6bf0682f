"""The result of `compare`, as data, as text and as HTML."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from ...derive import text
from ...derive.meaning import fixed
from ..registry import get, require_id
from .applicability import OF_UNIT_LOSS, Lack, profiles
from .evaluation import Evaluation, rounded_outward

_WIDTH = 120


@dataclass(frozen=True)
class Group:
    """Bounds on one quantity, the tightest first. `size` also counts those that the inputs' values ruled out."""

    setting: str
    flavour: str
    quantity: str
    is_upper: bool
    ranking: tuple[Evaluation, ...]
    size: int
    is_paid: bool  # whether each bound has 1/size of δ

    @property
    def best(self) -> Evaluation:
        return self.ranking[0]

    @property
    def ids(self) -> list[str]:
        return [row.id for row in self.ranking]

    @property
    def pick_delta(self) -> float:
        """The probability with which the best of the group may fail, if it is picked after the data."""
        return min(1.0, self.size * float(max(row.total_delta for row in self.ranking)))

    @property
    def reads(self) -> dict[str, str]:
        """What the inputs that change with the flavour stand for here: an observed value, say, or its mean."""
        meanings = {
            name: Counter(get(row.id).input(name).meaning for row in self.ranking if name in row.inputs)
            for name in ("train_loss", "kl")
        }
        return {name: found.most_common(1)[0][0] for name, found in meanings.items() if found}

    @property
    def title(self) -> str:
        title = f"{self.flavour} {'upper' if self.is_upper else 'lower'} bounds on {self.quantity}"
        if reads := self.reads:
            title += f" from {' and '.join(f'{name} = {meaning}' for name, meaning in reads.items())}"
        if not self.best.total_delta:
            return title
        if self.is_paid and self.size > 1:
            return f"{title}, all at once except with probability {self.pick_delta:.6g} (δ/{self.size} each)"
        return f"{title}, each except with probability {self.best.total_delta:.6g}"

    def to_dict(self) -> dict[str, Any]:
        kind = {"setting": self.setting, "flavour": self.flavour, "quantity": self.quantity, "reads": self.reads}
        price = {"size": self.size, "union": self.is_paid, "pick_delta": self.pick_delta}
        ranking = [row.to_dict() for row in self.ranking]
        return kind | {"direction": "upper" if self.is_upper else "lower"} | price | {"ranking": ranking}


@dataclass(frozen=True, repr=False)
class Comparison:
    """The `groups` of bounds that apply, and for each of the `rest` what it lacks. Index it by an id for one value."""

    inputs: Mapping[str, Any]
    assumptions: tuple[str, ...]
    groups: tuple[Group, ...]
    rest: Mapping[str, tuple[Lack, ...]]
    notes: tuple[str, ...]

    @property
    def ids(self) -> list[str]:
        """Those that apply, group by group."""
        return [id for group in self.groups for id in group.ids]

    @property
    def warning(self) -> str | None:
        if any(group.best.total_delta and group.size > 1 and not group.is_paid for group in self.groups):
            return (
                "Picking the smallest after seeing the data needs a union bound. Choose the bound beforehand, or pay "
                "for the pick with union=True (--union)."
            )
        if sum(bool(group.best.total_delta) for group in self.groups) > 1:
            return "Picking among groups after seeing the data needs a union bound: their failure probabilities add."
        return None

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __getitem__(self, id: str) -> Evaluation:
        if require_id(id) in self.rest:
            raise ValueError(f"{id} does not apply; it lacks {'; '.join(map(str, self.rest[id]))}")
        return next(row for group in self.groups for row in group.ranking if row.id == id)

    def to_dict(self) -> dict[str, Any]:
        return {
            "inputs": dict(self.inputs),
            "assumptions": list(self.assumptions),
            "groups": [group.to_dict() for group in self.groups],
            "warning": self.warning,
            "notes": list(self.notes),
            "rest": [{"id": id, "lacks": [str(lack) for lack in lacks]} for id, lacks in self.rest.items()],
        }

    def text(self, rest: bool = True) -> str:
        """The rankings and, unless `rest` is False, the other entries by what they lack."""
        blocks = [_wrapped(f"Assuming the {'; '.join(self.assumptions)}.")]
        for group in self.groups:
            rows = self._rows(group)
            left, middle = (max(len(row[j]) for row in rows) for j in (0, 1))
            lines = (f"  {id:{left}}  {value:{middle}}  {remarks}".rstrip() for id, value, remarks in rows)
            blocks.append("\n".join([_wrapped(f"{group.title}:"), *lines]))
        if remarks := self._remarks():
            blocks.append("\n".join(map(_wrapped, remarks)))
        if rest:
            lines = (_wrapped(f"{lacks}: {', '.join(ids)}", "  ", "      ") for lacks, ids in self._by_lack())
            blocks.append("\n".join([f"The other {len(self.rest)} entries lack:", *lines]))
        return "\n\n".join(blocks)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        parts = [f"<p>Assuming the {escape('; '.join(self.assumptions))}.</p>"]
        for group in self.groups:
            parts += [f"<p><b>{escape(group.title)}</b></p>", _table(("Bound", "Value", "Remarks"), self._rows(group))]
        parts += [f"<p>{escape(remark)}</p>" for remark in self._remarks()]
        rest = _table(("Lack", "Entries"), [(lacks, ", ".join(ids)) for lacks, ids in self._by_lack()])
        parts.append(f"<details><summary>What the other {len(self.rest)} entries lack</summary>{rest}</details>")
        return f"<div>{''.join(parts)}</div>"

    def _remarks(self) -> list[str]:
        return ["No bound applies."] * (not self.groups) + list(filter(None, [*self.notes, self.warning]))

    def _rows(self, group: Group) -> list[tuple[str, str, str]]:
        return [(row.id, rounded_outward(row.value, group.is_upper), self._about(row)) for row in group.ranking]

    def _about(self, row: Evaluation) -> str:
        """What the value rests on that the user did not type, or must have typed before the data."""
        entry, bound = profiles()[row.id], get(row.id)
        terms = {bound.term(name) for name in bound.inputs}
        early = sorted(text(x) for x in fixed(bound.fact) if x not in terms) + list(entry.fixed)
        remarks = [f"fixed in advance: {', '.join(early)}"] * bool(early)
        tuned = [f"{name} = {row.inputs[name]:.4g}" for name in entry.tuned]
        remarks += [f"tuned: {', '.join(tuned)}"] * bool(tuned)
        for name in (*OF_UNIT_LOSS, "errors"):
            if name in row.inputs and row.inputs[name] != self.inputs.get(name):
                remarks.append(f"{name} = {row.inputs[name]:g}")
        return "; ".join(remarks + ["rests on cited results"] * (bound.status != "derived"))

    def _by_lack(self) -> list[tuple[str, list[str]]]:
        """Those that lack least come first. An entry that lacks a setting or a premise is listed by that alone."""
        alike: dict[tuple[bool, tuple[str, ...]], list[str]] = defaultdict(list)
        for id, lacks in self.rest.items():
            briefs = tuple(lack.brief for lack in lacks)
            major = [brief for brief in briefs if brief.startswith(("setting=", "its premises", "a value"))]
            alike[bool(major), tuple(major[:1]) or briefs].append(id)
        order = sorted(alike, key=lambda key: (key[0], len(key[1])))
        return [(", ".join(briefs), alike[major, briefs]) for major, briefs in order]


def _wrapped(words: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(words, _WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"

    return f"<table>{line('th', header)}{''.join(line('td', row) for row in rows)}</table>"
