# ruff: noqa: E501 (the text of the page keeps its own lines)
"""Write the page on what is trusted, from the code. Run it with `make docs`."""

import ast
import inspect
from pathlib import Path

from genbounds import catalog
from genbounds.derive import text
from genbounds.derive.kernel.inference import DERIVED, RULES
from genbounds.derive.kernel.syntax.functions import FUNCTIONS

ROOT = Path(__file__).parent.parent
# The folders on which each kind of result rests, beyond those of the kind before it.
TRUSTED = {
    "a fact": ["derive/kernel"],
    "a number": ["derive/meaning", "numeric/functions", "numeric/compiler"],
    "a certificate": ["catalog/certificates", "numeric/arguments.py", "numeric/files.py"],
}

PAGE = """\
# What is trusted

This page is generated from the code. It says what a fact, a number and a certificate each rest on. Each rests on all
that the one before it does. Python cannot seal a class, so the kernel guards against mistakes, and not against a program
that forges facts.

{sizes}
Lines of code leave out blank lines, comments and docstrings. Tactics, derived lemmas, sympy's solver, tuning, the catalogue's
derivations and the planning of a certificate are not trusted: a fault there can cost a proof or make a bound loose, but
cannot make it false. The printer decides nothing, though a reader who takes a fact's statement from it trusts it to
print faithfully.

## A fact

A fact is true if the kernel is right, and if all that the fact prints as assumed holds. The kernel's {lemmas} lemmas are
standard results, which are stated [below](#lemmas) and are not proved here. The kernel also believes:

- the domain, range, monotonicity and curvature that it declares for {functions};
- sympy's automatic evaluation, its polynomials, and its sum of 1/polynomial as the weights of a union. Where a simplification
  could turn on sympy's numerical estimate of a constant, intervals must confirm that estimate first;
- mpmath's interval arithmetic, whose exp and log it widens by a few bits, and networkx's test of d-separation;
- that every function and supremum in a fact is measurable.

Nothing is taken to be finite in silence: see [finiteness](deriving.md#finiteness-and-other-assumptions). A sweep, a fuzzer
and mutation tests [guard the kernel](contributing.md#guards-of-the-kernel). They are evidence, and not a proof, that it is
right. The kernel cannot know whether a value that a fact fixes before the data really was chosen before the data.

## A proved claim

`genbounds.prove` reports a proof only if `derive/meaning/proves.py` finds that a fact [says all that the claim
does](proving.md#what-proved-means). So a proved claim rests on the kernel and on that one file. The search that finds the
fact is not trusted.

## A number

A number also rests on reading the fact rightly, which is to say which term each input stands for, and on the compiler.
`Bound.rigorous` evaluates the formula in mpmath's interval arithmetic, and checks each inverse against its forward
function, so it trusts no rounding. A plain call rounds upward by an estimate of its error, and trusts the elementary
functions of numpy, scipy or torch to be accurate to a few units in the last place.
[Evaluating a bound](evaluating.md#rounding) lists the cases in which it can fall short. Either way, the number is a bound
only if the inputs are the true values of their terms.

## A certificate

`verify` replays a certificate's derivation through the kernel, checks that the theorem is about the risk and the
measurements of its kind, adds up its failure probabilities exactly, and computes its value with `rigorous`. As a second
check it evaluates every step in [finite worlds](checking.md), which share no arithmetic with the kernel or the compiler.
A fault in those can refuse a true certificate, but cannot admit one that the first check refuses. The same goes for
`theorems.json`, which holds the derivations that older files and the baseline need: each is replayed and checked like one
from a file. In a subset study, the union over its listed candidates is added up in the ledger, and is no step of the kernel.
Nor is the sharing of δ among [subgroups](held-out.md#subgroups), or the mean of their bounds.

`verify` takes the measurements on trust, since the file holds neither the model nor the data. So a certificate also
rests on the code that measured them, which is `catalog/holdout`, `nn`, `svm` or `ensembles`, with torch or scikit-learn
and their random numbers, and on the assumptions that it prints. No check can establish that the examples are i.i.d., or
that a model which was handed in has not seen them. A test set can only [contradict](certificates.md) a certificate.

## Lemmas

In the lemmas on moments, f̂ is the sample mean of f, and q is its expectation.

{lemma_table}
## Derived lemmas

These {derived} lemmas are not trusted. Each is proved once in a process, for general parameters, from the lemmas and rules on
this page, and the kernel checks that each use is an instance of that theorem. A proof shows a use as one step.

{derived_table}
## Structural rules

{rule_table}
## Cited premises

{cited}
## Hypotheses that an entry supposes of the problem

{supposed}
## The trusted files

{files}"""


def row(*cells):
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def table(header, rows):
    return "\n".join([row(*header), "|" + "---|" * len(header), *(row(*cells) for cells in rows)]) + "\n"


def first_paragraph(docstring):
    return docstring.split("\n\n")[0]


def files_in(folders):
    places = [ROOT / folder for folder in folders]
    return [path for place in places for path in (sorted(place.rglob("*.py")) if place.is_dir() else [place])]


def lines_of_code(path):
    source = path.read_text(encoding="utf-8")
    documented = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Expr))
    docstrings = [node for node in documented if isinstance(node.value, ast.Constant)]
    prose = {number for node in docstrings for number in range(node.lineno, node.end_lineno + 1)}
    lines = (line.strip() for number, line in enumerate(source.splitlines(), 1) if number not in prose)
    return sum(bool(line) and not line.startswith("#") for line in lines)


def sizes():
    rows, total = [], 0
    for result, folders in TRUSTED.items():
        paths = files_in(folders)
        own = sum(map(lines_of_code, paths))
        total += own
        names = ", ".join(f"`{folder}`" for folder in folders)
        rows.append((result.capitalize(), names, str(len(paths)), f"{own:,}", f"{total:,}"))
    return table(("Result", "Rests on", "Files", "Lines of code", "With those above"), rows)


def files():
    rows = []
    for path in files_in(folder for folders in TRUSTED.values() for folder in folders):
        job = first_paragraph(ast.get_docstring(ast.parse(path.read_text(encoding="utf-8"))))
        if lines := lines_of_code(path):
            rows.append((f"`{path.relative_to(ROOT).as_posix()}`", str(lines), job))
    return table(("File", "Lines of code", "Job"), rows)


def rules(structural):
    return statements(rule for rule in RULES.values() if rule.structural == structural)


def statements(rules):
    chosen = sorted(rules, key=lambda rule: rule.__module__)
    return table(("Rule", "Statement"), [(f"`{rule.name}`", first_paragraph(inspect.getdoc(rule))) for rule in chosen])


def premises(cited):
    entries = {}
    for id in catalog.ids():
        for premise in catalog.get(id).fact.premises:
            if premise.cited == cited:
                entries.setdefault((f"`{text(premise.claim)}`", premise.reason), []).append(f"`{id}`")
    return table(("Statement", "Reason", "Entries"), [(*premise, ", ".join(ids)) for premise, ids in entries.items()])


def trusted():
    return PAGE.format(
        sizes=sizes(),
        lemmas=sum(not rule.structural for rule in RULES.values()),
        functions=", ".join(f"`{name}`" for name in FUNCTIONS),
        lemma_table=rules(structural=False),
        derived=len(DERIVED),
        derived_table=statements(DERIVED.values()),
        rule_table=rules(structural=True),
        cited=premises(cited=True),
        supposed=premises(cited=False),
        files=files(),
    )


PAGES = {"trusted.md": trusted}

if __name__ == "__main__":
    Path(__file__).with_name("trusted.md").write_text(trusted(), encoding="utf-8")
