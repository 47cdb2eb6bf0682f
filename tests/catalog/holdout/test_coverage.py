"""How often a held-out certificate is false, on problems where it is near its limit."""

import runpy

import pytest
from source_tree import ROOT


@pytest.fixture(scope="module")
def coverage():
    return runpy.run_path(str(ROOT / "benchmarks/coverage.py"))


@pytest.mark.parametrize("name", ["0-1", "rare", "groups", "subgroups", "groups and subgroups"])
def test_it_is_sometimes_false_and_not_too_often(coverage, name):
    found = coverage["study"](coverage["VALID"][f"losses, {name}"], 40)
    assert found.violations > 0
    assert found.p_value > 0.01


def test_rows_of_one_group_that_pass_for_independent_are_caught(coverage):
    assert coverage["study"](coverage["BROKEN"]["broken: groups taken for rows"], 40).p_value < 0.001
