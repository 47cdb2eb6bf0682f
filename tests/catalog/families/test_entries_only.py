"""A family's module holds entries and nothing else, so that it reads as a list of theorems."""

import inspect
from importlib import import_module
from pathlib import Path

import pytest

from genbounds import catalog
from genbounds.catalog import families


def test_every_module_is_a_listed_family():
    modules = {path.stem for path in Path(families.__file__).parent.glob("*.py")}
    assert modules == {"__init__", *families.FAMILIES}


@pytest.mark.parametrize("family", families.FAMILIES)
def test_a_family_defines_only_entries(family):
    module = import_module(f"{families.__name__}.{family}")
    defined = {name for name, x in vars(module).items() if callable(x) and inspect.getmodule(x) is module}
    assert defined
    assert defined <= set(catalog.ids())
