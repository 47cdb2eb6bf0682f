"""Parameters, variables and laws. Each carries all that is known about it, its setting included."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import sympy

from .nodes import CACHE_SIZE, Node, Record, Refused, Term, expect, ordered

HYPOTHESIS, EXAMPLE, COIN = "hypothesis", "example", "coin"
LONGEST_NAME = 64


@dataclass(frozen=True, eq=False, repr=False)
class SettingBase(Record):
    """What a symbol needs to know of its setting."""

    @property
    def symbols(self) -> tuple[Any, ...]:
        """The symbols that describe the setting. No other symbol may take one of their names."""
        raise NotImplementedError

    @property
    def loss_domain(self) -> Domain:
        raise NotImplementedError

    @property
    def is_one_stream(self) -> bool:
        raise NotImplementedError

    @property
    def is_sequential(self) -> bool:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class Domain(Record):
    """An interval of the real line, or its integers."""

    low: Term = -sympy.oo
    high: Term = sympy.oo
    low_open: bool = False
    high_open: bool = False
    integer: bool = False

    @property
    def is_rational(self) -> bool:
        return all(end.is_Rational or end.is_infinite for end in (self.low, self.high))


REAL = Domain()
NONNEGATIVE = Domain(sympy.S.Zero)
POSITIVE = Domain(sympy.S.Zero, low_open=True)
UNIT = Domain(sympy.S.Zero, sympy.S.One)
PROBABILITY = Domain(sympy.S.Zero, sympy.S.One, low_open=True, high_open=True)
COUNT = Domain(sympy.S.One, integer=True)
_STRUCTURAL = {
    ("sigma", POSITIVE),
    ("loss_min", REAL),
    ("loss_range", POSITIVE),
    ("loss_max", POSITIVE),
    ("n_prior", Domain(sympy.S.Zero, integer=True)),
}


def check_name(label: object) -> None:
    expect(label, str, "a name")
    assert isinstance(label, str)
    if not 0 < len(label) <= LONGEST_NAME or not label.isprintable() or label != label.strip():
        raise Refused(f"{label!r} cannot be a name: use 1 to {LONGEST_NAME} printable characters, none blank at an end")


class Param(Node):
    """A number in a domain, such as λ or δ. Make one with a setting's `param`, `probability` or `size`.

    A structural parameter, such as n, describes the setting and is never instantiated. A parameter with `among`
    ranges over a list of that many values, which is fixed before the data. Parameters with the same `among` are
    listed together, as tuples.

    Args:
        setting: The setting that it belongs to.
        label: Its name, which is also the keyword under which a compiled bound takes its value.
        domain: The interval, or the integers, in which it lies.
        structural: Whether it describes the setting.
        among: The size of the list that it is one of, or None.

    Raises:
        Refused: If the name is empty, too long or that of a constant, or if the domain is empty or has irrational ends.

    Example:
        >>> from genbounds import derive
        >>> lam = derive.Standard().param("λ", high=2)
        >>> isinstance(lam, derive.Param), lam.label, lam.domain
        (True, 'lam', (0, 2))
    """

    def __new__(
        cls, setting: SettingBase, label: str, domain: Domain, structural: bool = False, among: Param | None = None
    ) -> Param:
        expect(setting, SettingBase, "setting")
        expect(domain, Domain, "domain")
        expect(structural, bool, "structural")
        check_name(label)
        _check_count(among)
        if lettered(label) in ("e", "π"):
            raise Refused(f"a parameter called {label} would read as the constant; choose another name")
        if structural and (label, domain) not in _STRUCTURAL and domain != COUNT:
            raise Refused(f"{label} does not describe a setting; declare it with setting.param or setting.size")
        if not domain.is_rational or not domain.low < domain.high:
            raise Refused(f"the domain of {label} needs rational ends, the lower below the upper")
        whole_ends = domain.low.is_Integer and (domain.high.is_Integer or domain.high.is_infinite)
        if domain.integer and (not whole_ends or domain.low_open or domain.high_open):
            raise Refused(f"the integer {label} needs a least value, and closed integer ends")
        # sympy is not told of integers: it would take 2/(jk) - 1 for positive, from its value at j = k = 1.
        known = {"nonnegative": domain.low >= 0}
        known["positive"] = domain.low > 0 or (domain.low == 0 and domain.low_open)
        return cls._of(setting, label, domain, structural, among, **{name: True for name in known if known[name]})

    setting = property(lambda self: self.parts[0], doc="The setting that it belongs to.")
    label = property(lambda self: self.parts[1], doc="Its name, with Greek letters spelt out.")
    domain = property(lambda self: self.parts[2], doc="The values that it may take.")
    structural = property(lambda self: self.parts[3], doc="Whether it describes the setting, as n does.")
    among = property(lambda self: self.parts[4], doc="The size of the list that it is one of, or None.")


def _check_count(size: object, least: int = 1) -> None:
    if size is None:
        return
    if not (isinstance(size, Param) and size.structural and size.domain.integer and size.domain.low >= least):
        raise Refused(f"{size!r} cannot be a size: it must be a structural integer parameter, at least {least}")


@dataclass(frozen=True, eq=False, repr=False)
class Variable(Record):
    """Something a term can depend on and a binder can bind. It is not a number."""

    @property
    def family(self) -> Variable:
        """The whole that this variable is a part of."""
        return self

    @property
    def touches(self) -> frozenset[Variable]:
        """The wholes that determine its value."""
        return frozenset({self})

    @property
    def parents(self) -> tuple[Variable, ...]:
        """The variables that it is computed from."""
        return ()

    @cached_property
    def lineage(self) -> frozenset[Variable]:
        """Its family and all that family's ancestors."""
        return frozenset({self.family}).union(*(parent.lineage for parent in self.parents))

    @cached_property
    def levels(self) -> frozenset[Index]:
        """The indices with which its law changes, since it is a member of a chain or is computed from one."""
        return frozenset[Index]().union(*(parent.levels for parent in self.parents))


@dataclass(frozen=True, eq=False, repr=False)
class Named(Variable):
    setting: SettingBase
    label: str

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name(self.label)


@dataclass(frozen=True, eq=False, repr=False)
class Index(Named):
    """A position in a sample. A sample has one index, so two coordinates of it can never alias."""

    size: Param

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_count(self.size, least=0)


@dataclass(frozen=True, eq=False, repr=False)
class Hypothesis(Named):
    """A member of a non-empty class that does not depend on the data. `Setting.hypothesis` declares one.

    Args:
        setting: The setting that it belongs to.
        label: Its name.
        among: The size of the class, if that is finite.

    Raises:
        Refused: If the label is no name, or `among` is not a size.

    Example:
        >>> from genbounds import derive
        >>> h = derive.Standard("unit").hypothesis()
        >>> isinstance(h, derive.Hypothesis), h.label
        (True, 'h')
    """

    among: Param | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_count(self.among)


@dataclass(frozen=True, eq=False, repr=False)
class Reference(Hypothesis):
    """The only member of its class. No rule tells it from another hypothesis: it is a special case of one."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.among is not None:
            raise Refused(f"{self.label} is a single hypothesis, so it is not one of a list")


@dataclass(frozen=True, eq=False, repr=False)
class Argument(Named):
    """A number that runs through an interval under a supremum. It is no part of the learning problem."""

    domain: Domain

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.domain.is_rational or not self.domain.low < self.domain.high or self.domain.integer:
            raise Refused(f"a supremum runs over an interval with rational ends, and {self.label} has no such range")


def argument_for(p: Param) -> Argument:
    """What stands for a parameter under a supremum over it. It has a prime, so that the two can meet in one fact."""
    if p.structural:
        raise Refused(f"{p} describes the setting, so no supremum can run over it")
    return Argument(p.setting, f"{lettered(p.label)}′", p.domain)


@dataclass(frozen=True, eq=False, repr=False)
class ClassOf(Record):
    """The class of a hypothesis, as something that is chosen."""

    hypothesis: Hypothesis


@dataclass(frozen=True, eq=False, repr=False)
class Noise(Named):
    """A real number to average over. It is no part of the learning problem."""


@dataclass(frozen=True, eq=False, repr=False)
class Output(Named):
    """A random hypothesis, such as the learner's W. `Setting.output` declares a further one.

    Args:
        setting: The setting that it belongs to.
        label: Its name.
        inputs: The samples and outputs from which it is computed, with fresh randomness.

    Raises:
        Refused: If the label is no name.

    Example:
        >>> from genbounds import derive
        >>> s = derive.Standard("unit")
        >>> isinstance(s.W, derive.Output), s.W.inputs
        (True, (Z,))
    """

    inputs: tuple[Output | Sample, ...]

    @property
    def parents(self) -> tuple[Random, ...]:
        """Its inputs, in the kernel's order."""
        return ordered(self.inputs)


@dataclass(frozen=True, eq=False, repr=False)
class Population(Output):
    """A law of examples, as a variable: the uniform law on `size` points, or with no size, a task. No hypothesis."""

    size: Term | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.inputs or getattr(self.setting, "is_subgaussian", False):
            raise Refused("a population is computed from nothing, and no loss is known to be sub-Gaussian on it")


@dataclass(frozen=True, eq=False, repr=False)
class Draws(Record):
    """The source of examples that are drawn from a population. `distinct` ones are in uniformly random order."""

    population: Population
    distinct: bool  # whether they are drawn without replacement

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.distinct and self.population.size is None:
            raise Refused(f"{self.population} is no list of points, so nothing is drawn from it without replacement")

    given = property(lambda self: (self.population,))


@dataclass(frozen=True, eq=False, repr=False)
class Copies(Record):
    """The source of independent copies of a sample, each together with the population that it was drawn from."""

    sample: Sample

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.sample.source, Draws):
            raise Refused(f"{self.sample} is not drawn from a population, so it is not the sample of a task")

    given = property(lambda self: ())
    variables = property(lambda self: (*self.sample.parents, self.sample))  # those that an entry is a copy of


@dataclass(frozen=True, eq=False, repr=False)
class Sample(Named):
    """I.i.d. examples, fair coins, or hypotheses drawn independently from the law `source`.

    A setting has its samples as attributes, such as `Z`, and its method `draws` makes a sample of hypotheses.

    Attributes:
        setting: The setting that it belongs to.
        label: Its name.
        index: The position in it, whose `size` is its number of entries.
        source: "example", "coin", the law of a hypothesis, or in a setting with a population, how it is drawn from.

    Raises:
        Refused: If the source is none of those, or is a law that is given single entries of a sample.

    Example:
        >>> from genbounds import derive
        >>> Z = derive.Standard().Z
        >>> Z, Z.i, Z.index.size
        (Z, Z_i, n)
    """

    index: Index
    source: str | DeclaredLaw | Conditional | Draws | Copies

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.source, str):
            if self.source not in (EXAMPLE, COIN):
                raise Refused(f"a sample holds examples, coins or draws from a law, not {self.source!r}")
        elif isinstance(self.source, Draws | Copies):
            return
        elif sort_of(self.source.out) != HYPOTHESIS or any(
            v != v.family or v.levels for v in (self.source.out, *self.source.given)
        ):
            raise Refused(f"cannot draw from {self.source}: it must be a law of a hypothesis, given whole variables")

    @property
    def parents(self) -> tuple[Random, ...]:
        """What the law of an entry is given."""
        return () if isinstance(self.source, str) else self.source.given

    @property
    def i(self) -> Coordinate:
        """Its entry at the index."""
        return Coordinate(self)

    @property
    def is_without_replacement(self) -> bool:
        """Whether its entries are distinct points of a population, and so are not independent."""
        return isinstance(self.source, Draws) and self.source.distinct

    @property
    def with_replacement(self) -> Sample:
        """As many independent draws from the same population. It is refused unless the sample has one."""
        if not isinstance(self.source, Draws):
            raise Refused(f"{self} is not drawn from a population; use the Transductive setting")
        return Sample(self.setting, f"{self.label}′", self.index, Draws(self.source.population, False))


@dataclass(frozen=True, eq=False, repr=False)
class Coordinate(Variable):
    """The entry of a sample at its index. It is the actual entry, so it has a joint law with the learner's output."""

    sample: Sample

    @property
    def family(self) -> Sample:
        return self.sample

    @property
    def touches(self) -> frozenset[Variable]:
        return frozenset({self.sample, self.sample.index})

    @property
    def parents(self) -> tuple[Random, ...]:
        return (Past(self.sample),) if isinstance(self.sample, Process) else self.sample.parents


@dataclass(frozen=True, eq=False, repr=False)
class Process(Sample):
    """Examples with any joint law. An entry is generated given the entries before it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.setting.is_sequential or (self.label, self.source) != ("Z", EXAMPLE):
            raise Refused("only the examples Z of the Sequential setting may depend on each other")


@dataclass(frozen=True, eq=False, repr=False)
class Past(Variable):
    """The entries of a stream before its index. They stay as they are under a mean over the entry at the index."""

    sample: Sample

    def __post_init__(self) -> None:
        super().__post_init__()
        setting = self.sample.setting
        if not (setting.is_one_stream or setting.is_sequential) or self.sample.label != "Z":
            raise Refused("only one stream of examples has a past; use the Standard or the Sequential setting")

    @property
    def family(self) -> Sample:
        return self.sample

    @property
    def touches(self) -> frozenset[Variable]:
        return self.sample.i.touches

    @property
    def parents(self) -> tuple[Random, ...]:
        return ()


@dataclass(frozen=True, eq=False, repr=False)
class Online(Past):
    """A hypothesis that is a function of the past: what an online learner predicts with at the index."""

    label: str

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name(self.label)
        if self.label in ("Z", "Z′", "V", "ε"):
            raise Refused(f"{self.label} is the name of a sample; call the online learner something else")


Random = Output | Sample | Coordinate | Past


def sort_of(variable: object) -> str | None:
    """What a single value of the variable is, or None if it is no single value."""
    if isinstance(variable, Population):
        return None
    if isinstance(variable, Coordinate) and isinstance(variable.sample.source, Draws | Copies):
        return EXAMPLE if isinstance(variable.sample.source, Draws) else None
    if isinstance(variable, Coordinate):
        return variable.sample.source if isinstance(variable.sample.source, str) else HYPOTHESIS
    return HYPOTHESIS if isinstance(variable, Output | Hypothesis | Online) else None


def is_subgaussian_on(sample: Sample) -> bool:
    """Whether the loss on it is declared sub-Gaussian. What holds given the past says nothing of other samples."""
    setting: Any = sample.setting
    return setting.is_subgaussian and (isinstance(sample, Process) or not setting.is_sequential)


@lru_cache(CACHE_SIZE)
def touched(variables: frozenset[Variable] | tuple[Variable, ...]) -> frozenset[Variable]:
    return frozenset[Variable]().union(*(variable.touches for variable in variables))


def involves(variables: frozenset[Variable] | tuple[Variable, ...], bound: Variable) -> bool:
    """Whether any of the variables may change with one that is bound. An entry is no part of its own past."""
    if isinstance(bound, Coordinate):
        variables = tuple(v for v in variables if not isinstance(v, Past))
    return bound.family in touched(variables)


@dataclass(frozen=True, eq=False, repr=False)
class Law(Record):
    """A distribution of `out` for each value of `given`.

    Make one with a setting's `prior` or `posterior`, with `P` for a true law, or with `uniform` for a sample mean.

    Attributes:
        out: The variable that it is a law of.
        given: The variables that it may depend on.

    Raises:
        Refused: If it is given its own variable.

    Example:
        >>> from genbounds import derive
        >>> rho = derive.Standard().posterior()
        >>> isinstance(rho, derive.Law), rho.out, rho.given
        (True, W, (Z,))
    """

    out: Variable
    given: tuple[Variable, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "given", ordered(self.given))
        if involves(self.given, self.out):
            raise Refused(f"a law of {self.out} cannot be given {self.out.family} itself")
        if isinstance(self.out, Past) or any(isinstance(v, Online) for v in self.given):
            raise Refused("a past has no law of its own, and a law is given the past, not an online learner")

    @cached_property
    def inputs(self) -> frozenset[Variable]:
        """What the distribution depends on. A law given Z_i may differ from one index to the next."""
        entries = {v.sample.index for v in self.given if isinstance(v, Coordinate)}
        return frozenset(self.given).union(entries, *(v.levels for v in (self.out, *self.given)))

    def commutes_with(self, other: Law) -> bool:
        """Fubini's condition: whether means under the two laws can be taken in either order.

        Args:
            other: Another law.

        Returns:
            True if neither law binds a variable that the other binds or depends on.

        Example:
            >>> from genbounds import derive
            >>> s = derive.Standard()
            >>> s.prior().commutes_with(derive.P(s.Z)), s.posterior().commutes_with(derive.P(s.Z))
            (True, False)
        """
        return not any(involves((b.out, *b.inputs), a.out) for a, b in ((self, other), (other, self)))


@dataclass(frozen=True, eq=False, repr=False)
class Conditional(Law):
    """The true law of `out` given `given`."""

    out: Random
    given: tuple[Random, ...] = ()

    @property
    def is_generative(self) -> bool:
        """Whether this is the law by which the setting generates `out`."""
        return self.given == self.out.parents

    @cached_property
    def inputs(self) -> frozenset[Variable]:
        if isinstance(self.out, Coordinate) and not self.is_generative:
            return super().inputs | {self.out.sample.index}
        return super().inputs


@dataclass(frozen=True, eq=False, repr=False)
class DeclaredLaw(Law):
    """A declared prior or posterior. With `among`, one of a list of that many, fixed before the data."""

    stored_as = "Kernel"

    out: Output
    given: tuple[Random, ...] = ()
    label: str = "Q"
    among: Param | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_name(self.label)
        _check_count(self.among)
        if self.label == "P":
            raise Refused("P is how the true law prints; call a declared law Q, π or ρ")


@dataclass(frozen=True, eq=False, repr=False)
class BuiltLaw(Law):
    """A law of an output that is built from another law. Its kinds are in `laws.py`."""

    out: Output
    given: tuple[Random, ...] = field()


@dataclass(frozen=True, eq=False, repr=False)
class StandardNormal(Law):
    """The standard normal law."""

    stored_as = "Gaussian"

    out: Noise

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.given:
            raise Refused("the standard normal law is given nothing")


@dataclass(frozen=True, eq=False, repr=False)
class Uniform(Law):
    """The uniform law of an index. A sample mean is an expectation under it."""

    out: Index

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.given or self.out.size.domain.low < 1:
            raise Refused(f"cannot average over {self.out}: a mean needs a sample that cannot be empty")


@dataclass(frozen=True, eq=False, repr=False)
class Batch(Law):
    """The examples on which one draw is scored. Over all the draws, every example has the same weight."""

    out: Index
    given: tuple[Index, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.given) != 1 or self.out.size.domain.low < 1:
            raise Refused("a batch belongs to one index of draws, and needs a sample that cannot be empty")


@dataclass(frozen=True, eq=False, repr=False)
class Part(Law):
    """The point mass at the value that a population, or its sample, has in one entry of a sample of copies."""

    out: Population | Sample
    given: tuple[Coordinate, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        source = self.given[0].sample.source if len(self.given) == 1 else None
        if not isinstance(source, Copies) or self.out not in source.variables:
            raise Refused(f"{self.out} can be read only from one entry of a sample of its copies")

    @cached_property
    def inputs(self) -> frozenset[Variable]:
        """The entry alone, since it is read in the same way at every index."""
        return frozenset(self.given)


def generative(variable: Random) -> Conditional:
    return Conditional(variable, variable.parents)


_GREEK = {"λ": "lam"} | {
    chr(code): unicodedata.name(chr(code)).split()[-1].lower()
    for code in range(ord("α"), ord("ω") + 1)
    if chr(code) not in "λςο"
}
LETTER_OF = {name: letter for letter, name in _GREEK.items()} | {"lambda": "λ"}


def spelled(label: str) -> str:
    """A name as a keyword argument: δ is `delta` and λ is `lam`."""
    expect(label, str, "a name")
    return "_".join(_GREEK.get(part, part) for part in label.split("_"))


def lettered(label: str) -> str:
    """A name as it prints: `delta_mc` is δ_mc."""
    return "_".join(LETTER_OF.get(part, part) for part in label.split("_"))
