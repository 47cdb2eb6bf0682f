import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = ["derive", "numeric", "catalog", "svm", "nn", "cli"]


def imports(path):
    """The absolute name of every module that a file imports, anywhere in it."""
    package = ["genbounds", *path.relative_to(ROOT).parent.parts]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            yield from (".".join([*base, *filter(None, [node.module]), alias.name]) for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_those_before_it(layer):
    used = {
        name.split(".")[1] for f in (ROOT / layer).rglob("*.py") for name in imports(f) if name.startswith("genbounds.")
    }
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


@pytest.mark.parametrize("layer", ["derive", "catalog", "svm"])
def test_these_folders_never_import_torch(layer):
    assert not [f for f in (ROOT / layer).rglob("*.py") if any(name.split(".")[0] == "torch" for name in imports(f))]


def test_evaluating_and_verifying_do_not_load_torch():
    script = f"""
import sys
from genbounds import catalog, cli, derive, numeric, svm
catalog.get("pac_bayes_lambda")(n=100, delta=0.05, train_loss=[0.1, 0.2], kl=1)
assert catalog.verify({str(ROOT / "tests/data/certificate_v1.json")!r})
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_only_the_kernel_declares_trusted_rules():
    from genbounds.derive.kernel.inference import RULES

    assert RULES
    assert all(rule.__module__.startswith("genbounds.derive.kernel.") for rule in RULES.values())


@pytest.mark.parametrize("layer", LAYERS)
def test_each_folder_is_typed_and_lists_its_surface(layer):
    module = __import__(f"genbounds.{layer}", fromlist=["__all__"])
    assert (ROOT / layer / "py.typed").exists()
    assert all(hasattr(module, name) for name in module.__all__)
