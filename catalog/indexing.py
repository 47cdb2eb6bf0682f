"""Write `index.py`, the profile of every entry. Run it after a change to the catalogue: a test fails if it is stale."""

from __future__ import annotations

from dataclasses import MISSING, fields
from pathlib import Path

from .comparison.profiles import Profile, profile
from .registry import get, ids

_HEAD = '''\
# ruff: noqa: E501
# fmt: off
"""The profile of every entry, so that a comparison derives only those that it evaluates.

Generated from the facts by `python -m genbounds.catalog.indexing`. Do not edit it.
"""

from .profiles import Profile

INDEX = {
'''


def _written(found: Profile) -> str:
    values = [(field, getattr(found, field.name)) for field in fields(found)]
    required = [repr(value) for field, value in values if field.default is field.default_factory is MISSING]
    others = [f"{field.name}={value!r}" for field, value in values[len(required) :] if value not in (field.default, {})]
    return f"Profile({', '.join(required + others)})"


def source() -> str:
    return _HEAD + "".join(f"    {id!r}: {_written(profile(get(id)))},\n" for id in ids()) + "}\n"


if __name__ == "__main__":
    Path(__file__).with_name("index.py").write_text(source(), encoding="utf-8")
