"""What a search needs of the function that it works on."""

from __future__ import annotations

from typing import Any, Protocol

from ...derive import Fact
from ...derive.kernel import Term
from ..compiler.inputs import Input
from ..functions.forms import Array


class CompiledFunction(Protocol):
    """A function of named inputs that bounds a quantity of a fact. A `Bound` is one, and so is a `Grid`."""

    fact: Fact
    quantity: Term
    is_upper: bool
    inputs: tuple[str, ...]
    tunable: tuple[str, ...]

    def __call__(self, /, **inputs: Any) -> Array: ...

    def where_defined(self, /, **inputs: Any) -> Array: ...

    def total_delta(self, /, **inputs: Any) -> Array: ...

    def validate(self, /, *later: str, **inputs: Any) -> None: ...

    def input(self, name: str) -> Input: ...

    def term(self, name: str) -> Term | None: ...
