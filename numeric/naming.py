"""Which inputs a fact needs, and what they are called."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import sympy

from ..derive.kernel.normal import normal
from ..derive.kernel.primitives import Information
from ..derive.kernel.settings import HoldOut
from ..derive.kernel.signs import domain_of
from ..derive.kernel.structure import Node, Refused, Term, occurrences
from ..derive.kernel.symbols import COUNT, NONNEGATIVE, UNIT, Domain, Index, Law, Param, Sample
from ..derive.kernel.terms import Alias, Call, Comparison, as_term, is_call
from ..derive.notation import text
from ..derive.quantities import TRAIN, as_mean_loss, as_rademacher, input_name
from .inputs import Input

Names = Mapping[str, str] | Mapping[Term, str] | Mapping[str | Term, str]
_READING_ORDER = ("n", "n_prior", "delta", "train_loss", "test_loss", "errors")
_WHOLE = replace(NONNEGATIVE, integer=True)


class Naming:
    """Gives each node of a formula its value in terms of the inputs' symbols.

    The symbols are numbered, so no name that a user chose reaches generated code.
    """

    def __init__(self, names: Names, formula: Term) -> None:
        self.renamed = {old: new for old, new in names.items() if isinstance(old, str)}
        self.chosen = {normal(as_term(term)): name for term, name in names.items() if not isinstance(term, str)}
        self.values: dict[Term, Term] = {}
        self.symbols: dict[str, Term] = {}
        self.terms: dict[str, Term] = {}  # what each input stands for
        self.lengths: set[str] = set()  # the inputs that are read off the lists, and not asked for
        self._inputs: dict[str, Input] = {}
        self._weights: dict[tuple[Law, ...], Term] = {}
        of_samples = {sample.index for sample in occurrences(formula, Sample)}
        self._list_sizes = {index.size for index in occurrences(formula, Index) if index not in of_samples}
        self._counts = {call.arguments[0] for call in occurrences(formula, Call) if is_call(call, "binomial_up")}

    @property
    def inputs(self) -> dict[str, Input]:
        def rank(name: str) -> tuple[int, str]:
            return _READING_ORDER.index(name) if name in _READING_ORDER else len(_READING_ORDER), name

        return {name: self._inputs[name] for name in sorted(self._inputs, key=rank)}

    def has_name(self, node: Term) -> bool:
        return node in self.chosen or isinstance(node, Param) or input_name(node) is not None

    def value(self, node: Term, axes: int = 0) -> Term:
        if node not in self.values:
            self.values[node] = self._define(node, axes)
        return self.values[node]

    def weights(self, laws: tuple[Law, ...]) -> Term:
        if laws not in self._weights:
            self._weights[laws] = self._declare("weights", None, "the probability of each row", UNIT, axes=1)
            self._inputs["weights"] = replace(self._inputs["weights"], sums_to_one=True)
        return self._weights[laws]

    def axes(self, node: Term) -> int:
        return max(self._inputs[name].axes for name, x in self.symbols.items() if self.values[node].has(x))

    def _define(self, node: Term, axes: int) -> Term:
        if isinstance(node, Param):
            setting = node.setting
            if isinstance(setting, HoldOut) and node == setting.n:
                n_prior = setting.Z_prior.index.size
                return self._declare("n", node + n_prior, "the size of the whole sample", COUNT) - self.value(n_prior)
            if node in self._list_sizes:
                self.lengths.add(node.label)
            return self._declare(self.chosen.get(node, node.label), node, text(node), node.domain)
        loss = as_mean_loss(node)
        if loss and loss.kind == TRAIN and node not in self.chosen:
            size = node.laws[-1].out.size  # only the number of examples turns their mean loss into a count
            if size * node in self._counts:
                errors = self._declare("errors", size * node, "the number of errors", _WHOLE, axes)
                return errors / self.value(size)
        name = self.chosen.get(node) or input_name(node)
        if name is None:
            raise Refused(
                f"{text(node)} has no standard name; bound it by another lemma, or make it an input with "
                "compile(fact, names={term: 'name'})"
            )
        domain = NONNEGATIVE if as_rademacher(node) else getattr(node, "accepts", None) or domain_of(node)
        is_divergence = bool(occurrences(node, Comparison)) or isinstance(node, Information)
        infinite = (is_divergence or isinstance(node, Alias)) and domain.high.is_infinite and not domain.integer
        return self._declare(
            name,
            node,
            text(node.term if isinstance(node, Alias) else node),
            domain if domain.is_rational else Domain(),
            axes,
            infinite,
        )

    def _declare(
        self, name: str, term: Term | None, meaning: str, domain: Domain, axes: int = 0, infinite: bool = False
    ) -> Term:
        name = self.renamed.get(name, name)
        if not isinstance(name, str) or not name:
            raise TypeError(f"the name of {meaning} must be a string that is not empty, not {name!r}")
        if name in self._inputs:
            raise Refused(
                f"{self._inputs[name].meaning} and {meaning} would both be the input {name}; "
                "tell them apart with compile(fact, names={term: 'name'})"
            )
        self._inputs[name] = Input(name, meaning, domain, axes, infinite)
        if term is not None:
            self.terms[name] = term
        self.symbols[name] = sympy.Symbol(f"x{len(self.symbols)}")
        return self.symbols[name]

    def name_of(self, node: Node) -> str | None:
        """The input that is the node's value, if one is."""
        return next((name for name, x in self.symbols.items() if self.values.get(node) == x), None)
