"""Write the API reference from the docstrings. `make docs` runs this to write its entry page, docs/api.md.

The site also has a page for each subject of api_subjects.toml, which conf.py takes from `subject_page`.
"""

import inspect
import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path

FOLDER = Path(__file__).parent

INTRODUCTION = """\
# API reference

This page is generated from the docstrings, and lists every public name by subject. Import a package with, for example,
`from genbounds import derive`. The full entry of a name gives its arguments, its result, what it refuses and an
example, and `help(derive.hoeffding)` prints the same in Python.
"""
LINKS_TO_SOURCE = (
    "Each name below links to the file that holds its docstring. `make site` builds the full entries as web pages.\n"
)

# These public names have no docstring of ours: each is sympy's, or a constant. Each has a directive and a summary.
UNDOCUMENTED = {
    "derive.Term": ("class", "The type of every term, which is `sympy.Expr`."),
    "derive.exp": ("function", "The exponential of a term, which is `sympy.exp`."),
    "derive.log": ("function", "The natural logarithm of a term, which is `sympy.log`."),
    "derive.sqrt": ("function", "The square root of a term, which is `sympy.sqrt`."),
    "nn.datasets.NAMES": ("data", "The names of the data sets that `load` accepts."),
}


@dataclass(frozen=True)
class Subject:
    """One page of the reference. Its `names` are such as `derive.Fact`, and `manual` is a link from docs/."""

    key: str
    title: str
    about: str
    manual: str
    names: list[str]


def subjects():
    table = tomllib.loads((FOLDER / "api_subjects.toml").read_text(encoding="utf-8"))
    listed = {key: _listed_names(entry) for key, entry in table.items()}
    placed = {name for names in listed.values() for name in names}
    for key, entry in table.items():
        names = listed[key]
        if entry.get("takes_the_rest"):
            names += [name for name in _public_names(entry["packages"]) if name not in placed]
        yield Subject(key, entry["title"], entry["about"], entry["manual"], names)


def _listed_names(entry):
    return [f"{package}.{name}" for package in entry["packages"] for name in entry.get("names", ())]


def _public_names(packages):
    return [f"{package}.{name}" for package in packages for name in import_module(f"genbounds.{package}").__all__]


def resolve(name):
    package, _, attribute = name.rpartition(".")
    return getattr(import_module(f"genbounds.{package}"), attribute)


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("genbounds")


def members(kind, public):
    """The public methods and properties of a class, without those that it inherits from a class in `public`."""
    inherited = {owner for base in kind.__mro__[1:] if base in public for owner in base.__mro__}
    owners = [owner for owner in kind.__mro__ if is_ours(owner) and owner not in inherited]
    names = [name for owner in owners for name, member in vars(owner).items() if _is_public_member(name, member)]
    return list(dict.fromkeys(names))


def _is_public_member(name, member):
    if name == "__call__":
        return bool(member.__doc__)
    is_property = isinstance(member, property | cached_property)
    return not name.startswith("_") and (is_property or inspect.isroutine(member))


def summary(name):
    """The first paragraph of the docstring, as a cell of a Markdown table."""
    if name in UNDOCUMENTED:
        return UNDOCUMENTED[name][1]
    paragraph = (inspect.getdoc(resolve(name)) or "").split("\n\n")[0]
    return " ".join(paragraph.split()).replace("|", r"\|")


def link_to_source(name):
    if name in UNDOCUMENTED:
        return f"`{name}`"
    module = import_module(inspect.unwrap(resolve(name)).__module__)
    # The module's name gives its place in the repository, wherever the package is installed.
    path = Path(*module.__name__.split(".")[1:])
    path = path / "__init__.py" if hasattr(module, "__path__") else path.with_suffix(".py")
    return f"[`{name}`](../{path.as_posix()})"


def link_to_entry(name):
    return f"{{py:obj}}`{name} <genbounds.{name}>`"


def table(names, link):
    return "| Name | Summary |\n|---|---|\n" + "".join(f"| {link(name)} | {summary(name)} |\n" for name in names)


def introduce(subject, manual_folder=""):
    page = FOLDER / subject.manual.partition("#")[0]
    title = re.match(r"# (.*)", page.read_text(encoding="utf-8"))[1]
    return f"{subject.about}\nIn the manual, see [{title}]({manual_folder}{subject.manual}).\n"


def sections(link):
    return [f"## {subject.title}\n\n{introduce(subject)}\n{table(subject.names, link)}" for subject in subjects()]


def entry_page():
    """The page as it is stored, for reading on GitHub."""
    return "\n".join([INTRODUCTION, LINKS_TO_SOURCE, *sections(link_to_source)])


def entry_page_of_site():
    return "\n".join([INTRODUCTION, *sections(link_to_entry)])


def directive(name, public):
    """The reStructuredText that makes Sphinx document a name."""
    package, _, attribute = name.rpartition(".")
    thing = resolve(name)
    if name in UNDOCUMENTED:
        kind, text = UNDOCUMENTED[name]
        signature = f"{attribute}(x)" if kind == "function" else attribute
        lines = [f".. py:{kind}:: {signature}", "", f"   {text}"]
    elif inspect.isclass(thing):
        lines = [f".. autoclass:: {attribute}"]
        if any(base in public or issubclass(base, BaseException) for base in thing.__bases__):
            lines.append("   :show-inheritance:")
        if names := members(thing, public):
            lines.append(f"   :members: {', '.join(names)}")
    else:
        lines = [f".. autofunction:: {attribute}"]
    return "\n".join([f".. currentmodule:: genbounds.{package}", "", *lines, ""])


def subject_page(subject):
    public = [resolve(name) for other in subjects() for name in other.names if name not in UNDOCUMENTED]
    entries = "\n".join(directive(name, public) for name in subject.names)
    return f"# {subject.title}\n\n{introduce(subject, '../')}\n```{{eval-rst}}\n{entries}```\n"


if __name__ == "__main__":
    (FOLDER / "api.md").write_text(entry_page(), encoding="utf-8")
