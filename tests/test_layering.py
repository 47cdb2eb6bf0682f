"""The rules of the layout, which docs/contributing.md gives with their reasons."""

import ast
import json
import pickle
import re
import subprocess
import sys
from collections import defaultdict
from functools import cache
from importlib import import_module, metadata

import networkx
import pytest
from source_tree import LAYERS, PATHS, ROOT, home, imports, is_package, is_within, listed, modules_in, tree

import genbounds
from genbounds import derive
from genbounds.derive.derived.declaring import SCHEMAS
from genbounds.derive.kernel.inference import DERIVED
from genbounds.derive.kernel.syntax.nodes import key

RELEASED = ROOT / "tests/data/release_0_1_0"
SLOW_LIBRARIES = {"torch", "sklearn", "scipy", "matplotlib", "networkx", "pooch", "rich", "charset_normalizer"}
NN_FOLDERS = [
    "runtime",
    "data",
    "laws",
    "sampling",
    "losses",
    "estimation",
    "training",
    "compression",
    "pipeline",
    "datasets",
    "recipes",
]
SETTINGS = {"Standard", "HoldOut", "RandomSubset", "Declared"}
KINDS = {"pac-bayes", "single-draw", "held-out", "recursive", "compression", "best"}
MOST_FILES = 16  # in a folder, beside its __init__.py

each_layer = pytest.mark.parametrize("layer", LAYERS)


def run(script):
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return result.stdout


def nodes(layer, kind):
    return [(module, node) for module in modules_in(layer) for node in ast.walk(tree(module)) if isinstance(node, kind)]


def ours(module):
    return [x for x in imports(module) if x.is_ours and x.module in PATHS]


# Imports.


@each_layer
def test_a_package_imports_only_from_those_before_it(layer):
    used = {x.module.split(".")[0] for module in modules_in(layer) for x in ours(module)}
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


@each_layer
def test_there_is_no_import_cycle_even_inside_functions(layer):
    graph = networkx.DiGraph((module, x.module) for module in modules_in(layer) for x in ours(module))
    assert [sorted(cycle) for cycle in networkx.strongly_connected_components(graph) if len(cycle) > 1] == []


@cache
def is_slow(module):
    at_start = [x for x in imports(module) if not (x.in_function or x.for_types_only)]
    return any(x.module.split(".")[0] in SLOW_LIBRARIES for x in at_start if not x.is_ours) or any(
        is_slow(x.module) for x in at_start if x.is_ours and x.module in PATHS
    )


@each_layer
def test_an_import_inside_a_function_is_for_a_slow_library(layer):
    def is_worth_delaying(x):
        package = x.module.split(".")[0]
        if not x.is_ours:
            return package in SLOW_LIBRARIES
        return is_slow(x.module) or (package != layer and is_slow(package))  # a module loads its package first

    late = [(module, x) for module in modules_in(layer) for x in imports(module) if x.in_function]
    quick = [(module, x.module) for module, x in late if not is_worth_delaying(x)]
    assert quick == []


@each_layer
def test_a_package_imports_from_another_only_what_that_lists(layer):
    foreign = [(module, x) for module in modules_in(layer) for x in ours(module) if not is_within(x.module, layer)]
    unlisted = [
        (module, x.module, x.name)
        for module, x in foreign
        if not (x.name in listed(x.module) if x.name else is_package(x.module) or listed(x.module))
    ]
    assert unlisted == []


@pytest.mark.parametrize("folder", NN_FOLDERS)
def test_a_folder_of_nn_imports_only_from_those_before_it(folder):
    allowed = [f"nn.{name}" for name in NN_FOLDERS[: NN_FOLDERS.index(folder) + 1]]
    used = {x.module for module in modules_in(f"nn.{folder}") for x in ours(module) if is_within(x.module, "nn")}
    assert [module for module in sorted(used) if not is_within(module, *allowed)] == []


@pytest.mark.parametrize("layer", ["derive", "catalog", "svm", "ensembles"])
def test_these_packages_never_import_torch(layer):
    assert [module for module in modules_in(layer) if any(is_within(x.module, "torch") for x in imports(module))] == []


def test_evaluating_and_verifying_do_not_load_torch():
    run(f"""
import sys
from genbounds import catalog, cli, derive, numeric, svm
catalog.get("pac_bayes_lambda")(n=100, delta=0.05, train_loss=[0.1, 0.2], kl=1)
assert catalog.verify({str(ROOT / "tests/data/certificate_v1.json")!r})
assert "torch" not in sys.modules
""")


# The trusted code.


def test_the_kernel_imports_nothing_else_of_ours():
    used = {x.module for module in modules_in("derive.kernel") for x in imports(module) if x.is_ours}
    assert [module for module in used if not is_within(module, "derive.kernel")] == []


def as_data(schema):
    return derive.record(schema.theorem), schema.arguments, schema.sides


def test_the_kernel_alone_replays_the_whole_catalogue(tmp_path):
    """The packages above the kernel are empty stand-ins, so no tactic and no printer is loaded.

    Nor is the code of a derived lemma. Its statement and its proof arrive as data, and the kernel checks them.
    """
    lemmas = [
        (name, tuple(rule.__signature__.parameters), rule._extended, [as_data(x) for x in SCHEMAS[name]()])
        for name, rule in DERIVED.items()
    ]
    (tmp_path / "lemmas").write_bytes(pickle.dumps(lemmas))
    alone = run(f"""
import json, pickle, sys, types
for name, folder in [("genbounds", []), ("genbounds.derive", [{str(ROOT / "derive")!r}])]:
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = folder
from genbounds.derive.kernel.replay import replay
from genbounds.derive.kernel.schemas import Schema, declare_derived
from genbounds.derive.kernel.syntax.nodes import key
for name, roles, extended, proofs in pickle.load(open({str(tmp_path / "lemmas")!r}, "rb")):
    schemas = tuple(Schema(replay(proof, work=None), arguments, sides) for proof, arguments, sides in proofs)
    declare_derived(name, name, roles, lambda schemas=schemas: schemas, extended)
for entry in json.load(open({str(RELEASED / "derivations.json")!r}, encoding="utf-8")).values():
    t = replay(entry["derivation"], work=None)
    print(ascii(key((t.lhs, t.rhs, t.delta, t.conditions, t.finite, t.obligations, t.assumptions))))
assert all(name.startswith("genbounds.derive.kernel") for name in sys.modules if name.startswith("genbounds.derive."))
""")
    stored = json.loads((RELEASED / "derivations.json").read_text(encoding="utf-8"))
    facts = [derive.replay(entry["derivation"], work=None) for entry in stored.values()]
    keys = [key((t.lhs, t.rhs, t.delta, t.conditions, t.finite, t.obligations, t.assumptions)) for t in facts]
    assert alone.splitlines() == list(map(ascii, keys))


def test_only_the_kernel_declares_trusted_rules():
    from genbounds.derive.kernel.inference import RULES

    assert {rule.__module__.rpartition(".")[0] for rule in RULES.values()} == {
        "genbounds.derive.kernel.rules",
        "genbounds.derive.kernel.lemmas",
    }


def test_a_rule_compares_terms_only_through_its_step():
    """`Step.same` records what the comparison needs to be finite, and the bare `same` does not."""
    rules = modules_in("derive.kernel.rules", "derive.kernel.lemmas")
    assert [module for module in rules if any(x.name == "same" for x in imports(module))] == []


def test_meaning_imports_the_kernel_alone():
    used = {home(x.module, x.name) for module in modules_in("derive.meaning") for x in ours(module)}
    assert [module for module in used if not is_within(module, "derive.kernel", "derive.meaning")] == []


def test_tactics_and_display_meet_only_in_fact():
    for one, other in [("derive.tactics", "derive.display"), ("derive.display", "derive.tactics")]:
        assert [module for module in modules_in(one) for x in ours(module) if is_within(x.module, other)] == []


# One place for each thing.


@each_layer
def test_only_the_settings_test_the_class_of_a_setting(layer):
    tests = [(m, call) for m, call in nodes(layer, ast.Call) if ast.unparse(call.func) in ("isinstance", "issubclass")]
    asking = {module for module, call in tests if SETTINGS & set(re.findall(r"\w+", ast.unparse(call.args[1])))}
    assert asking <= {"derive.kernel.settings"}


@each_layer
def test_only_the_kinds_compare_the_kind_of_a_certificate(layer):
    def names_a_kind(comparison):
        constants = {node.value for node in ast.walk(comparison) if isinstance(node, ast.Constant)}
        return bool(KINDS & constants) and "flavour" not in ast.unparse(comparison)

    comparing = {module for module, comparison in nodes(layer, ast.Compare) if names_a_kind(comparison)}
    assert [m for m in sorted(comparing) if not is_within(m, "catalog.certificates.kinds", "nn.pipeline.kinds")] == []


def type_names(module):
    for node in tree(module).body:
        if isinstance(node, ast.ClassDef):
            yield node.name.lstrip("_")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            if re.fullmatch(r"_?([A-Z][a-z]+)+", target) and not isinstance(node.value, ast.Name):
                yield target.lstrip("_")


@each_layer
def test_no_two_types_share_a_name_unless_both_are_released_so(layer):
    homes = defaultdict(list)
    for module in modules_in(*LAYERS[: LAYERS.index(layer) + 1]):
        for name in type_names(module):
            homes[name].append(module)
    surface = json.loads((RELEASED / "surface.json").read_text(encoding="utf-8"))
    released = {(home(*entry.split(":")), entry.split(":")[1]) for entry in surface}
    shared = {
        name: modules
        for name, modules in homes.items()
        if len(modules) > 1 and is_within(modules[-1], layer) and not all((m, name) in released for m in modules)
    }
    assert shared == {}


@each_layer
def test_a_folder_is_small_and_has_its_tests(layer):
    for package in filter(is_package, modules_in(layer)):
        folder = PATHS[package].parent
        assert folder.name == "families" or len(list(folder.glob("*.py"))) <= MOST_FILES + 1, package
    mirrored = {path.parent for path in (ROOT / "tests" / layer).rglob("test_*.py")}
    assert mirrored
    assert [path for path in mirrored if not (ROOT / path.relative_to(ROOT / "tests")).is_dir()] == []
    repeating = [path for path in (ROOT / "tests" / layer).rglob("test_*.py") if path.stem.startswith(f"test_{layer}_")]
    assert repeating == []


@each_layer
def test_no_text_is_multiplied_by_a_condition(layer):
    def is_text(node):
        return isinstance(node, ast.JoinedStr | ast.List) or isinstance(getattr(node, "value", None), str)

    def is_condition(node):
        is_named_so = re.search(r"(^|\.)(bool\(|any\(|all\(|is_|has_)", ast.unparse(node))
        return isinstance(node, ast.Compare | ast.BoolOp) or ast.unparse(node).startswith("not ") or bool(is_named_so)

    products = [(module, node) for module, node in nodes(layer, ast.BinOp) if isinstance(node.op, ast.Mult)]
    assert [(module, x.lineno) for module, x in products if is_text(x.left) and is_condition(x.right)] == []


# The package as a whole.


def test_importing_changes_nothing_in_sympy():
    run("""
import inspect, sys, sympy

def snapshot():
    modules = [module for name, module in sorted(sys.modules.items()) if name.partition(".")[0] == "sympy"]
    found = (x for module in modules for x in vars(module).values() if inspect.isclass(x))
    classes = [x for x in found if x.__module__.startswith("sympy")]
    return {owner: {name: x for name, x in vars(owner).items() if callable(x)} for owner in (*modules, *classes)}

before = snapshot()
from genbounds import catalog, cli, derive, numeric, svm
after = snapshot()
changed = [(owner, name) for owner in before for name, x in after[owner].items() if before[owner].get(name) is not x]
assert not changed, changed
""")


def test_the_packages_load_on_first_use():
    run("""
import sys, genbounds
assert not {"sympy", "numpy", "torch", "genbounds.derive"} & set(sys.modules)
assert genbounds.derive.Standard("unit").n.label == "n" and "nn" in dir(genbounds)
assert not hasattr(genbounds, "elsewhere")
""")


def test_the_version_is_that_of_the_distribution_and_of_the_command():
    assert genbounds.__version__ == metadata.version("genbounds")
    command = subprocess.run([sys.executable, "-m", "genbounds.cli", "--version"], capture_output=True, text=True)
    assert command.stdout == f"genbounds {genbounds.__version__}\n"


@each_layer
def test_each_package_is_typed_and_has_what_it_lists(layer):
    assert (ROOT / "package/py.typed").exists()
    for package in filter(listed, modules_in(layer)):
        module = import_module(f"genbounds.{package}")
        assert [name for name in module.__all__ if not hasattr(module, name)] == []


def test_every_module_of_the_first_release_that_moved_leads_somewhere():
    for old, new in genbounds.old_paths.MOVED.items():
        assert old not in PATHS
        assert set(new) <= set(PATHS), old
