"""The axes of list inputs. An axis belongs to what a mean runs over, not to how deeply that mean is nested."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...derive.kernel import Alias, Law, Mean, Term, Uniform, Variable, free, free_under, mean, normal, show, touched
from ...derive.meaning import atoms


@dataclass(frozen=True)
class Axis:
    """The positions of one index, or the rows of a table: the outcomes of some laws, each with a given weight."""

    laws: tuple[Law, ...]  # none, for the points of a grid

    @property
    def size(self) -> Term | None:
        """The parameter that counts the positions of an index. Rows have none."""
        first = self.laws[0] if self.laws else None
        return first.out.size if isinstance(first, Uniform) else None

    @property
    def variables(self) -> frozenset[Variable]:
        return frozenset(law.out.family for law in self.laws)


Scope = tuple[Axis, ...]  # the means that a term stands in, outermost first


def as_average(node: Term, scope: Scope) -> tuple[Axis, Term] | None:
    """The axis and the body of a mean that can be computed from lists."""
    if not isinstance(node, Mean):
        return None
    first, last = node.laws[0], node.laws[-1]
    if isinstance(first, Uniform):
        return Axis((first,)), normal(mean(node.laws[1:], node.body))
    # A mean over the data of a named list: the user gives a table, and the probability of each row.
    if not (isinstance(last, Uniform) and all(isinstance(atom, Alias) for atom in atoms(node.body))):
        return None
    rows = Axis(node.laws[:-1])
    if _binding(free_under(rows.laws, frozenset()), scope):  # one list of weights would not do
        return None
    return rows, normal(mean((last,), node.body))


def axes_of(term: Term, scope: Scope) -> Scope:
    """The axes along which a term varies."""
    return _binding(free(term), scope)


def axes_in_words(axes: Scope) -> str:
    """Which axis of a table is for which index. It is empty where there can be no doubt."""
    if len(axes) < 2 or any(axis.size is None for axis in axes):
        return ""
    return f"with axes for {' and '.join(show(axis.laws[0].out) for axis in axes)}"


def _binding(variables: Iterable[Variable], scope: Scope) -> Scope:
    unbound = touched(frozenset(variables))
    found: Scope = ()
    for axis in reversed(scope):  # an inner mean hides an outer one over the same variable
        if axis.variables & unbound:
            found, unbound = (axis, *found), unbound - axis.variables
    return found
