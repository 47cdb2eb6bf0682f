"""A setting that a user declares: further samples, and a graph of what is computed from what."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .settings import Setting
from .syntax.dependence import descends
from .syntax.nodes import Refused, expect
from .syntax.symbols import EXAMPLE, Conditional, Index, Output, Sample, check_name, lettered, spelled

MOST_VARIABLES = 32
_TAKEN = ("Z", "i", "j", "V", "P", "Q", "L", "T", "ρ", "δ", "σ", "e", "π", "n_prior", "n_draws")


@dataclass(frozen=True, eq=False, repr=False)
class Declared(Setting):
    """Losses are taken on the n examples Z. Each further variable is an attribute, under its own name."""

    name: str = "Declared"
    samples: tuple[tuple[str, ...], ...] = ()  # (name, the name of its size)
    outputs: tuple[tuple[str, ...], ...] = (("W", "Z"),)  # (name, *inputs), each after its inputs

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name(self.name)
        if any(len(sample) != 2 for sample in self.samples) or not all(self.outputs):
            raise Refused("a sample needs a name and the name of its size, and an output needs a name")
        labels = [entry[0] for entry in (*self.samples, *self.outputs)]
        if "W" not in labels[len(self.samples) :] or len(labels) > MOST_VARIABLES:
            raise Refused(f"a setting needs the output W, the learner's, and at most {MOST_VARIABLES} variables")
        names = [*labels, *{size for _, size in self.samples} - {"n"}]
        for name in names:
            is_attribute = name in labels and name != "W" and (hasattr(Declared, name) or name.startswith("_"))
            repeated = [lettered(other) for other in names].count(lettered(name)) > 1
            if not name.isidentifier() or lettered(name) in _TAKEN or is_attribute or repeated:
                raise Refused(f"{name!r:.80} is taken, or is no Python name; call that variable or size something else")
        self.variables  # noqa: B018 (building the graph checks it)

    @cached_property
    def variables(self) -> dict[str, Output | Sample]:
        """Z and each declared sample and output, by name."""
        found: dict[str, Output | Sample] = {"Z": self.Z}
        for label, size in self.samples:
            found[label] = Sample(self, label, Index(self, f"i_{label}", self.size(spelled(size))), EXAMPLE)
        for label, *inputs in self.outputs:
            if unknown := [name for name in inputs if name not in found]:
                raise Refused(f"{label} is computed from {unknown[0]!r:.80}, which is not declared before it")
            found[label] = Output(self, label, tuple(found[name] for name in dict.fromkeys(inputs)))
        return found

    @cached_property
    def W(self) -> Output:
        learnt = self.variables["W"]
        assert isinstance(learnt, Output)
        return learnt

    @property
    def printed_name(self) -> str:
        return self.name

    @property
    def declared_variables(self) -> tuple[Output | Sample, ...]:
        return tuple(self.variables.values())

    @property
    def data(self) -> tuple[Output | Sample, ...]:
        return tuple(v for v in self.variables.values() if not descends(v, {self.W}))

    @property
    def side_data(self) -> tuple[Output | Sample, ...]:
        return tuple(v for v in self.data if not descends(v, {self.Z}))

    @cached_property
    def marginal(self) -> Conditional:
        """Where W sees only Z and side data, its own side data screens off the rest."""
        others = tuple(v for v in self.W.parents if v != self.Z)
        return Conditional(self.W, others if set(others) <= set(self.side_data) else self.side_data)

    @cached_property
    def symbols(self) -> tuple[Any, ...]:
        return *super().symbols, *self.variables.values()

    def __getattr__(self, name: str) -> Output | Sample:
        declared = [entry[0] for part in ("samples", "outputs") for entry in vars(self).get(part, ())]
        if name not in declared:
            raise AttributeError(f"the setting has no {name!r}; it declares {', '.join(declared)}")
        return self.variables[name]


def declare_setting(
    name: str,
    losses: str = "subgaussian",
    *,
    samples: Mapping[str, str] | None = None,
    outputs: Mapping[str, str | Sequence[str]] | None = None,
) -> Declared:
    """Declare a setting of your own, with further samples and a graph of what is computed from what.

    Losses are taken on Z, a sample of n examples. One of the outputs is the learner's, W, which by default sees
    everything else. A prior may depend on whatever has not seen Z.

    Args:
        name: The name under which the setting prints.
        losses: What is known of the loss, as for `Setting`.
        samples: For each further i.i.d. sample, its name and the name of its size.
        outputs: For each random hypothesis, its name and the names of what it is computed from. Each comes after its
            inputs.

    Returns:
        A `Setting` that has each declared variable as an attribute.

    Raises:
        Refused: If a name is taken or is no Python name, an output comes before one of its inputs, or more than 32
            variables are declared.
        TypeError: If `samples` or `outputs` is not a dictionary of names.
        ValueError: If `losses` is not one of the known kinds.

    Example:
        >>> from genbounds import derive
        >>> s = derive.declare_setting("Transfer", "unit", samples={"Source": "m"}, outputs={"U": "Source"})
        >>> s.side_data
        (Source, U)
        >>> s.learner
        P(W|U,Z,Source)
    """
    for role, given in (("samples", samples), ("outputs", outputs)):
        if not isinstance(given, Mapping | None):
            raise TypeError(f"{role} must be a dictionary, not {type(given).__name__} ({given!r:.80})")
    for label, size in (samples or {}).items():
        expect(size, str, f"the name of the size of {label}, such as 'm',")
    for label, seen in (outputs or {}).items():
        if not isinstance(seen, Sequence):
            raise TypeError(
                f"the inputs of {label} must be a name or a list of names, which may be [], not {seen!r:.80}"
            )
    graph = {label: (seen,) if isinstance(seen, str) else tuple(seen) for label, seen in (outputs or {}).items()}
    graph.setdefault("W", ("Z", *(samples or {}), *graph))
    return Declared(losses, name, tuple((samples or {}).items()), tuple((label, *graph[label]) for label in graph))
