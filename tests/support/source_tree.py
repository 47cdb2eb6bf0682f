"""The project's modules and their imports, read from the syntax trees without running anything."""

import ast
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAYERS = ["derive", "numeric", "catalog", "search", "svm", "ensembles", "nn", "cli"]
# A module's name leaves out "genbounds.", and a package stands for its __init__.py.
PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for layer in LAYERS
    for path in sorted((ROOT / layer).rglob("*.py"))
}


@dataclass(frozen=True)
class Import:
    module: str
    name: str | None  # None where the module itself is imported
    is_ours: bool
    in_function: bool
    for_types_only: bool


@cache
def tree(module):
    return ast.parse(PATHS[module].read_text(encoding="utf-8"))


def is_within(module, *folders):
    return any(module == folder or module.startswith(f"{folder}.") for folder in folders)


def modules_in(*folders):
    return [module for module in PATHS if is_within(module, *folders)]


def is_package(module):
    return PATHS[module].name == "__init__.py"


@cache
def imports(module):
    package = ["genbounds", *PATHS[module].relative_to(ROOT).parent.parts]

    def visit(node, in_function, for_types_only):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for source, name in _imported(node, package):
                yield Import(
                    source.removeprefix("genbounds."), name, is_within(source, "genbounds"), in_function, for_types_only
                )
        for child in ast.iter_child_nodes(node):
            guarded = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING" and child in node.body
            yield from visit(child, in_function or isinstance(node, ast.FunctionDef), for_types_only or guarded)

    return list(visit(tree(module), False, False))


def _imported(node, package):
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield alias.name, None
            continue
        base = package[: len(package) - node.level + 1] if node.level else []
        source = ".".join([*base, *filter(None, [node.module])])
        is_module = f"{source}.{alias.name}".removeprefix("genbounds.") in PATHS and is_within(source, "genbounds")
        yield (f"{source}.{alias.name}", None) if is_module else (source, alias.name)


def home(module, name):
    """The module that defines a name, found by following the packages that only pass it on."""
    passed_on = (x for x in imports(module) if x.is_ours and x.name == name) if name and module in PATHS else ()
    source = next(iter(passed_on), None)
    return module if source is None else home(source.module, name)


def listed(module):
    """The names in a module's __all__."""
    for node in tree(module).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return ast.literal_eval(node.value)
    return []
