"""Each public function, class and method says what it takes, returns and refuses, and has an example that runs."""

import dataclasses
import doctest
import inspect
import re
from functools import cached_property
from importlib import import_module

import pytest

PUBLIC = [
    "derive",
    "numeric",
    "catalog",
    "search",
    "svm",
    "ensembles",
    "nn",
    "nn.datasets",
    "nn.losses",
    "nn.recipes",
    "nn.subsets",
    "nn.information",
    "cli",
]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def is_ours(thing):
    return str(getattr(thing, "__module__", "")).startswith("genbounds")


def members(kind):
    """The public attributes that a class has from our own code, each under the class that defines it."""
    for owner in filter(is_ours, kind.__mro__):
        for name, member in vars(owner).items():
            if not name.startswith("_") and inspect.getattr_static(kind, name) is member:
                yield f"{owner.__name__}.{name}", getattr(member, "__func__", member)


def surface():
    """The functions and classes, their methods, and their properties, by name."""
    objects, methods, properties = {}, {}, {}
    for package in PUBLIC:
        module = import_module(f"genbounds.{package}")
        for name in getattr(module, "__all__", ()):
            if not (is_ours(thing := getattr(module, name)) and callable(thing)):
                continue
            objects[f"{package}.{name}"] = thing
            for label, member in members(thing) if inspect.isclass(thing) else ():
                if inspect.isfunction(member) and member not in methods.values():
                    methods[f"{package}.{label}"] = member
                elif isinstance(member, property | cached_property):
                    properties[f"{package}.{label}"] = getattr(thing, label.partition(".")[2])
    return objects, methods, properties


OBJECTS, METHODS, PROPERTIES = surface()
CALLABLES = OBJECTS | METHODS


def section(docstring, heading):
    match = re.search(rf"^{heading}:\n((?: +.*\n?|\n)*)", docstring, re.MULTILINE)
    return match[1] if match else ""


def arguments(thing):
    """Those that a user passes. A class whose constructor is not ours, or that refuses every call, has none."""
    constructors = (getattr(thing, name) for name in ("__init__", "__new__")) if inspect.isclass(thing) else [thing]
    if not (dataclasses.is_dataclass(thing) or any(map(is_ours, constructors))):
        return []
    return [name for name in inspect.signature(thing).parameters if name not in ("self", "cls", "args", "kwargs")]


@pytest.mark.parametrize("name", CALLABLES)
def test_it_documents_its_arguments_its_result_and_its_refusals(name):
    thing = CALLABLES[name]
    docstring = inspect.getdoc(thing) or ""
    described = section(docstring, "Args") + section(docstring, "Attributes")
    assert [
        x for x in arguments(thing) if x[0] != "_" and not re.search(rf"^ +\**{x}: \S", described, re.MULTILINE)
    ] == []
    if not inspect.isclass(thing) and inspect.signature(thing).return_annotation not in (None, "None"):
        assert section(docstring, "Returns") or section(docstring, "Yields")
    if name in OBJECTS and arguments(thing):
        assert section(docstring, "Raises") or "refuses nothing" in docstring


@pytest.mark.parametrize("name", CALLABLES)
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(CALLABLES[name]) or "", {}, name, None, None)
    assert any(line.want for line in example.examples), "an example must show a result"
    report = []
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(example, out=report.append).failed, "".join(report)


@pytest.mark.parametrize("name", PROPERTIES)
def test_a_property_says_what_it_is(name):
    assert PROPERTIES[name].__doc__
