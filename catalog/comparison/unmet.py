"""Why an entry does not apply to a problem."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

# Release 0.1.0 stored no `is_decisive`. These were its decisive requirements.
_DECISIVE_IN_FIRST_RELEASE = {
    "a value",
    "its premises (assume=ID)",
    "setting=standard",
    "setting=hold-out",
    "setting=random-subset",
}


@dataclass(frozen=True)
class UnmetRequirement:
    """An assumption or an input that an entry needs, and that the call to `compare` did not supply.

    It is a plain record, and refuses nothing.

    Attributes:
        brief: What is needed. The words are the same for all entries that need the same thing.
        detail: What that means for this entry, or an empty string.
        is_decisive: Whether it sets the entry apart whatever else is given, as another setting or a premise does.
            A printed comparison lists such an entry under this requirement alone.

    Example:
        >>> from genbounds import catalog
        >>> comparison = catalog.compare(n=1000, train_loss=0.1, class_size=8)
        >>> print(*comparison.rest["single_function"])
        fixed_hypothesis: the hypothesis has not seen the n examples
    """

    brief: str
    detail: str = ""
    is_decisive: bool = False

    def __str__(self) -> str:
        return f"{self.brief}: {self.detail}" if self.detail else self.brief

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"is_decisive": state["brief"] in _DECISIVE_IN_FIRST_RELEASE} | state)
