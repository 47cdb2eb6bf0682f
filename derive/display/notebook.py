"""Give the kernel our notation, and have a notebook show terms in it. Nothing of sympy is changed."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import sympy

from ..kernel.syntax.nodes import Node, Term
from ..kernel.syntax.printing import Printer, use_printer
from .advice import advice, as_markdown
from .lines import stacked
from .notation import latex, text
from .phrases import PAGE

# A sum or a product of nodes is of one of sympy's own classes.
_COMPOUND = (sympy.Add, sympy.Mul, sympy.Pow, sympy.exp, sympy.log, sympy.Abs)


class NotationPrinter(Printer):
    def __init__(self) -> None:
        self._shell: Any = None  # the one that has our formatters

    def join_shell(self) -> None:
        """Register the formatters with IPython's shell, if one has started since this was last called."""
        ipython = sys.modules.get("IPython")  # a shell that is running has imported it
        shell = ipython.get_ipython() if ipython else None
        if shell is not None and shell is not self._shell:
            self._shell = shell
            register_formatters(shell.display_formatter.formatters)

    def text(self, thing: object) -> str:
        # A shell may start after the import. It asks for a term's text before its LaTeX, so this is in time for that.
        self.join_shell()
        return text(thing)

    def latex(self, thing: object) -> str:
        return latex(thing)

    def notebook_latex(self, thing: object) -> str:
        return _typeset(thing)

    def refusal_markdown(self, refusal: Exception) -> str:
        return as_markdown(refusal)

    def refusal_lines(self, refusal: Exception) -> list[str]:
        return advice(refusal)


def install() -> None:
    printer = NotationPrinter()
    use_printer(printer)
    printer.join_shell()


def register_formatters(formatters: dict[str, Any]) -> None:
    """Have IPython's formatters show a compound term in our notation, and any other expression as they did."""
    _register(formatters["text/latex"], _typeset, lambda expression: expression._repr_latex_())
    _register(
        formatters["text/plain"],
        lambda term, page, _: page.text(text(term)),
        lambda expression, page, _: page.text(repr(expression)),
    )


def _register(formatter: Any, ours: Callable[..., Any], default: Callable[..., Any]) -> None:
    def show(expression: Term, *page: Any) -> Any:
        # sympy.init_printing registers its own formatter, for a base class.
        theirs = formatter.type_printers.get(sympy.printing.defaults.Printable, default)
        return (ours if _is_ours(expression) else theirs)(expression, *page)

    for compound in _COMPOUND:
        formatter.for_type(compound, show)


def _is_ours(expression: Term) -> bool:
    """Whether it has a node, and nothing that the notation lacks, such as a float or a sine."""
    parts = sympy.preorder_traversal(expression)
    known = (Node, sympy.Rational, *_COMPOUND)
    return expression.has(Node) and all(isinstance(part, known) or part in (sympy.E, sympy.pi) for part in parts)


def _typeset(thing: object) -> str:
    return rf"$\displaystyle {stacked(latex(thing), PAGE)}$"
