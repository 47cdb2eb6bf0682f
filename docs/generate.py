# ruff: noqa: E501 (a row of a Markdown table cannot be wrapped)
"""Write the two pages that come from the code: the catalogue, and what is trusted. Run it with `make docs`."""

import importlib
import inspect
from collections import Counter
from itertools import groupby
from pathlib import Path

from genbounds import catalog
from genbounds.catalog.families import FAMILIES
from genbounds.derive import text
from genbounds.derive.display.statement import inequality
from genbounds.derive.kernel.inference import RULES
from genbounds.derive.kernel.syntax.functions import FUNCTIONS
from genbounds.derive.meaning.scope import fixed

SOURCES = ("Hellström 2020", "Shawe-Taylor & Rivasplata 2018")

CATALOGUE = """\
# The catalogue

This page is generated from the code. `genbounds show ID` prints an entry's conditions and proof; read them before you
use it. [Writing a derivation](deriving.md) explains the notation.

Of the {total} entries, {derived} are `derived` from the [trusted rules](trusted.md) alone. {premises} also rest on
cited `premises` about a model, and {cited} are `cited` whole. An entry without inputs is symbolic.

| Flavour | The losses are | The statement holds |
|---|---|---|
| average | means over data and hypothesis | always |
| PAC-Bayes | means over the posterior | with probability 1 - δ over the data |
| single-draw | those of one hypothesis, drawn once | with probability 1 - δ over the data and the draw |
| uniform | those of each hypothesis | with probability 1 - δ, for the whole class, or for one fixed h |

† marks an attribution that was not compared with the publication, whose constants may differ. The derivation does not
depend on it, but a cited premise does. See the [errata](errata.md) for the two sources that were compared.
"""

TRUSTED = """\
# What is trusted

This page is generated from the code. A fact is true if the things below are right, and its printed assumptions hold.
Python cannot seal a class, so the kernel guards against mistakes and not against a program that forges facts.

## Machinery

| Part of `derive/kernel/` | Trusted to |
|---|---|
| `normal`, `chains`, `fractions` | rewrite a term without changing its value: linearity, Fubini, the tower rule, factoring |
| `signs`, `cases`, `conditions`, `monotonicity`, `intervals` | prove signs, ranges and directions, or answer "unknown" |
| `terms`, `primitives`, `symbols`, `settings`, `graph` | define the terms and the joint law; substitute without capture |
| `functions` | state the domain, range, monotonicity and curvature of {functions} |
| `ledger`, `fact` | add up events, and carry every assumption forward |
| Libraries | sympy's automatic evaluation, polynomials and `summation`; mpmath's intervals; networkx's d-separation |

Tactics, sympy's solver, printing and the catalogue are not trusted for soundness. A number also rests on `numeric`; see
[rounding](evaluating.md#rounding). The {lemmas} lemmas are standard results that are not proved here. Each is
[checked in finite worlds](checking.md), which cannot test that expectations, suprema and divergences are finite.

In the lemmas on moments, f̂ is the sample mean of f, and q is its expectation.
"""


def row(*cells):
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def table(header, rows):
    return "\n".join([row(*header), "|" + "---|" * len(header), *(row(*cells) for cells in rows)]) + "\n"


def summary(thing):
    return inspect.getdoc(thing).split("\n\n")[0]


def marked(source):
    return source if source.startswith((*SOURCES, "follows from")) else source + " †"


def catalogue():
    bounds = [catalog.get(id) for id in catalog.ids()]
    pages = [CATALOGUE.format(total=len(bounds), **Counter(bound.status for bound in bounds))]
    for family, members in groupby(bounds, key=lambda bound: bound.family):
        module = importlib.import_module(f"genbounds.catalog.families.{family}")
        rows = [
            (
                f"`{b.id}`",
                f"`{inequality(b.fact)}`",
                ", ".join(b.inputs),
                ", ".join(sorted(map(text, fixed(b.fact)))),
                f"{b.flavour}, {b.status}",
                marked(b.source),
            )
            for b in members
        ]
        header = ("Id", "Statement", "Inputs", "Fixed before the data", "Kind", "Source")
        pages += [f"## {FAMILIES[family]}\n\n{summary(module)}\n", table(header, rows)]
    return "\n".join(pages)


def trusted():
    pages = [
        TRUSTED.format(
            lemmas=sum(not RULES[x].structural for x in RULES), functions=", ".join(f"`{name}`" for name in FUNCTIONS)
        )
    ]
    for title, structural in (("Lemmas", False), ("Structural rules", True)):
        names = sorted((x for x in RULES if RULES[x].structural == structural), key=lambda x: RULES[x].__module__)
        pages += [
            f"## {title}\n",
            table(("Rule", "Statement"), [(f"`{x}`", summary(RULES[x])) for x in names]),
        ]
    premises = [(id, p) for id in catalog.ids() for p in catalog.get(id).fact.premises]
    for title, cited in (("Cited premises", True), ("Hypotheses that an entry supposes of the problem", False)):
        users = {}
        for id, premise in premises:
            if premise.cited == cited:
                users.setdefault((f"`{text(premise.claim)}`", premise.reason), []).append(f"`{id}`")
        rows = [(*premise, ", ".join(ids)) for premise, ids in users.items()]
        pages += [f"## {title}\n", table(("Statement", "Reason", "Entries"), rows)]
    return "\n".join(pages)


PAGES = {"catalogue.md": catalogue, "trusted.md": trusted}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
