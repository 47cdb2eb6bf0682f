"""What `verify` rests on: the imports of its folder, its stored theorems, and no printed text."""

import json
import subprocess
import sys

import pytest
from catalog_support import DATA
from source_tree import home, imports, is_within, modules_in

from genbounds.catalog.certificates import standard_derivations, standard_fact
from genbounds.catalog.planning.standard_theorems import standard_facts

TRUSTED = ("catalog.certificates", "derive.kernel", "derive.meaning", "derive.checking")
TRUSTED += ("numeric.compiler", "numeric.functions", "numeric.arguments", "numeric.files")
WORDING = {"text", "labelled_steps", "assumed_lemmas", "Card", "Remarks", "Shown"}
PATTERNS = ("certificate_v1*.json", "svm_certificate_v*.json", "subsets_study_v*.json", "*/certificate_*.json")
SAMPLES = sorted(str(path) for pattern in PATTERNS for path in DATA.glob(pattern))


def test_it_imports_no_tactic_no_family_and_no_plan():
    used = {(x.module, x.name) for module in modules_in("catalog.certificates") for x in imports(module) if x.is_ours}
    from_display = {name for module, name in used if module == "derive.display"}
    others = {
        name for module, name in used if module != "derive.display" and not is_within(home(module, name), *TRUSTED)
    }
    assert from_display <= WORDING
    assert others <= {"Fact", "replay"}  # the kernel's theorem and its replay, as users meet them


def test_every_sample_verifies_to_its_value_under_a_printer_of_nonsense():
    script = """
import itertools, json, sys
from genbounds import catalog, derive
from genbounds.derive.display.notation import TEXT

counter = itertools.count()
type(TEXT).__call__ = lambda self, thing: f"nonsense {-next(counter)}"
assert "nonsense" in derive.text(derive.Standard("unit").risk)
verdicts = [catalog.verify(path, allow_assumed=True, work=None) for path in sys.argv[1:]]
print(json.dumps([verdict.reason or verdict.value for verdict in verdicts]))
loaded = ("torch", "genbounds.nn", "genbounds.svm", "genbounds.catalog.planning", "genbounds.catalog.families.")
assert not [name for name in sys.modules if name.startswith(loaded)]
"""
    result = subprocess.run([sys.executable, "-c", script, *SAMPLES], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    stored = [json.loads((DATA / path).read_text(encoding="utf-8"))["value"] for path in SAMPLES]
    assert len(stored) >= 15
    assert json.loads(result.stdout) == pytest.approx(stored, rel=1e-12)


def test_the_stored_theorems_are_those_that_are_derived():
    derived = standard_facts()
    assert list(derived) == list(standard_derivations()), "run `make docs`"
    for name, fact in derived.items():
        stored = standard_fact(name)
        assert (stored.lhs, stored.rhs, stored.delta, stored.premises) == (
            fact.lhs,
            fact.rhs,
            fact.delta,
            fact.premises,
        )
