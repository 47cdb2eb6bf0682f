"""How the kernel's objects print. It decides nothing from that, so a display may replace this plain form."""

from __future__ import annotations

import sympy


class Printer:
    """Prints a node or a record as its kind and its parts."""

    def text(self, thing: object) -> str:
        parts = getattr(thing, "parts", None)
        if parts is None:
            return str(thing)
        return str(getattr(thing, "label", None) or f"{type(thing).__name__}({', '.join(map(self.text, parts))})")

    def latex(self, thing: object) -> str:
        return self.text(thing)

    def notebook_latex(self, thing: object) -> str | None:
        """None leaves a notebook to show the text."""
        return None

    def refusal_markdown(self, refusal: Exception) -> str | None:
        return None

    def refusal_lines(self, refusal: Exception) -> list[str]:
        return [f"Refused: {refusal}"]


_printer = Printer()


def printer() -> Printer:
    return _printer


def use_printer(new: Printer) -> None:
    global _printer
    _printer = new


def show(thing: object) -> str:
    """A thing as a message names it."""
    return _printer.text(thing)


def show_argument(value: object) -> str:
    """An argument of the wrong kind as a message names it. `repr` would write a sum or a product in sympy's form."""
    return show(value) if isinstance(value, sympy.Expr) else repr(value)
