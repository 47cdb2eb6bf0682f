"""Write `comparison/index.json`, the profile of every entry. `make docs` runs this, and a test fails if it is stale."""

from __future__ import annotations

import json
from dataclasses import asdict

from .comparison.profiles import INDEX_PATH, profile
from .registry import get, ids


def source() -> str:
    """The index as JSON, with a line for each entry so that a change to one is easy to review."""
    lines = [f"{json.dumps(id)}: {json.dumps(asdict(profile(get(id))), ensure_ascii=False)}" for id in ids()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    INDEX_PATH.write_text(source(), encoding="utf-8")
