"""The modules of release 0.1.0 that have moved. A pickle names the module of each class and function that it holds."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# Each old module, and the modules in which its names are looked up, in order.
MOVED = {
    "catalog.certificate": ("catalog.certificates.record",),
    "catalog.certified": ("catalog.certificates.admission", "catalog.certificates.budget"),
    "catalog.comparing": ("catalog.comparison.ranking",),
    "catalog.curves": ("catalog.plotting.curves",),
    "catalog.estimates": ("catalog.planning.monte_carlo",),
    "catalog.evaluation": ("catalog.comparison.evaluation",),
    "catalog.families.double_sample": ("catalog.families.proofs.double_sample",),
    "catalog.families.tail_arguments": ("derive.proofs.tails",),
    "catalog.files": ("numeric.files",),
    "catalog.index": ("catalog.comparison.profiles",),
    "catalog.issuing": ("catalog.certificates.issuing",),
    "catalog.network_bounds": ("catalog.certificates.kinds.single_draw", "catalog.certificates.kinds.held_out"),
    "catalog.plan": ("catalog.planning.plan",),
    "catalog.plots": ("catalog.plotting.plots",),
    "catalog.posterior_bound": ("catalog.certificates.kinds.pac_bayes",),
    "catalog.preparation": ("catalog.planning.preparation",),
    "catalog.profiles": ("catalog.comparison.profiles",),
    "catalog.shares": ("catalog.certificates.budget",),
    "catalog.situation": ("catalog.comparison.applicability", "catalog.comparison.unmet"),
    "catalog.stage_bound": ("catalog.certificates.kinds.recursive",),
    "catalog.verification": ("catalog.certificates.verification",),
    "cli.cells": ("cli.tables.cells",),
    "derive.arguments": ("derive.lemmas", "derive.tactics.concentration"),
    "derive.definitions": ("derive.meaning.vocabulary",),
    "derive.exponential": ("derive.lemmas", "derive.tactics.flavours"),
    "derive.extents": ("derive.checking.table_measures",),
    "derive.given": ("derive.lemmas", "derive.tactics.assuming"),
    "derive.kernel.assumptions": ("derive.kernel.rules.premises",),
    "derive.kernel.cases": ("derive.kernel.algebra.cases",),
    "derive.kernel.chains": ("derive.kernel.algebra.expectations",),
    "derive.kernel.classes": ("derive.kernel.lemmas.class_size",),
    "derive.kernel.conditions": ("derive.kernel.algebra.conditions",),
    "derive.kernel.differences": ("derive.kernel.lemmas.differences",),
    "derive.kernel.fact": ("derive.fact", "derive.kernel.inference"),
    "derive.kernel.fractions": ("derive.kernel.algebra.polynomials",),
    "derive.kernel.functions": ("derive.kernel.syntax.functions",),
    "derive.kernel.graph": ("derive.kernel.syntax.dependence",),
    "derive.kernel.intervals": ("derive.kernel.syntax.intervals",),
    "derive.kernel.limits": ("derive.kernel.rules.limits",),
    "derive.kernel.measures": ("derive.kernel.lemmas.measures",),
    "derive.kernel.moments": ("derive.kernel.lemmas.moments",),
    "derive.kernel.monotonicity": ("derive.kernel.algebra.monotonicity",),
    "derive.kernel.normal": ("derive.kernel.algebra.normal_form",),
    "derive.kernel.primitives": ("derive.kernel.syntax.primitives",),
    "derive.kernel.scalars": ("derive.kernel.lemmas.scalars", "derive.derived.scalars"),
    "derive.kernel.sequences": ("derive.kernel.lemmas.martingales",),
    "derive.kernel.signs": ("derive.kernel.algebra.signs",),
    "derive.kernel.structure": ("derive.kernel.syntax.nodes", "derive.kernel.syntax.printing"),
    "derive.kernel.symbols": ("derive.kernel.syntax.symbols",),
    "derive.kernel.symmetry": ("derive.kernel.lemmas.symmetry",),
    "derive.kernel.tails": ("derive.kernel.rules.tails",),
    "derive.kernel.terms": ("derive.kernel.syntax.terms",),
    "derive.notation": ("derive.display.notation",),
    "derive.quantities": ("derive.meaning.quantities",),
    "derive.report": ("derive.display.statement", "derive.meaning.scope"),
    "derive.rewriting": ("derive.tactics.rewriting",),
    "derive.serial": ("derive.fact", "derive.kernel.replay"),
    "derive.suggestions": ("derive.suggesting.choosing",),
    "derive.tables": ("derive.checking.labelled_arrays",),
    "derive.tidy": ("derive.meaning.short_form",),
    "derive.trust": ("derive.meaning.scope",),
    "derive.tuning": ("derive.tactics.tuning",),
    "derive.valuation": ("derive.checking.valuation",),
    "derive.vocabulary": ("derive.meaning.vocabulary",),
    "derive.worlds": ("derive.checking.world",),
    "nn.architectures": ("nn.recipes.architectures",),
    "nn.augment": ("nn.recipes.augment",),
    "nn.certification": ("nn.pipeline.api",),
    "nn.checkpoint": ("nn.training.checkpoint",),
    "nn.devices": ("nn.runtime.devices",),
    "nn.divergence": ("nn.laws.divergence",),
    "nn.draws": ("nn.sampling.per_example",),
    "nn.frozen": ("nn.sampling.backbone_cut",),
    "nn.gaussian": ("nn.laws.gaussian",),
    "nn.image_features": ("nn.recipes.image_features",),
    "nn.inputs": ("nn.data.inputs",),
    "nn.job": ("nn.pipeline.job",),
    "nn.layers": ("nn.sampling.layers",),
    "nn.learning": ("nn.pipeline.job",),
    "nn.linear_head": ("nn.recipes.linear_head",),
    "nn.measuring": ("nn.pipeline.procedure",),
    "nn.muon": ("nn.training.muon",),
    "nn.objective": ("nn.training.objective",),
    "nn.posterior": ("nn.training.posterior",),
    "nn.predictor": ("nn.pipeline.predictor",),
    "nn.prior": ("nn.training.prior",),
    "nn.probe": ("nn.sampling.trial_runs",),
    "nn.procedure": ("nn.pipeline.procedure",),
    "nn.progress": ("nn.runtime.progress",),
    "nn.randomness": ("nn.runtime.randomness",),
    "nn.risk": ("nn.estimation.risk",),
    "nn.route": ("nn.sampling.weight_uses",),
    "nn.sampler": ("nn.sampling.sampler",),
    "nn.shards": ("nn.runtime.processes",),
    "nn.state": ("nn.laws.unpriced_state",),
    "nn.streaming": ("nn.data.streaming",),
    "nn.tensor_files": ("nn.runtime.tensor_files",),
    "nn.terms": ("nn.estimation.tally",),
    "nn.weights": ("nn.pipeline.weights",),
    "numeric.backends": ("numeric.compiler.backends", "numeric.compiler.dispatch"),
    "numeric.balls": ("numeric.compiler.rounding",),
    "numeric.binomial": ("numeric.functions.binomial",),
    "numeric.enclosures": ("numeric.functions.enclosures",),
    "numeric.grid": ("numeric.tuning.grid",),
    "numeric.inputs": ("numeric.compiler.inputs",),
    "numeric.kl_solver": ("numeric.functions.kl_solver",),
    "numeric.naming": ("numeric.compiler.naming",),
    "numeric.polarity": ("numeric.compiler.monotone_inputs",),
    "numeric.program": ("numeric.compiler.program",),
    "numeric.requirements": ("numeric.compiler.requirements",),
    "numeric.rigorous": ("numeric.compiler.rigorous",),
    "numeric.search": ("numeric.tuning.minimise",),
    "numeric.solving": ("numeric.tuning.solving",),
    "numeric.special": ("numeric.functions.xi", "numeric.functions.log_ways", "numeric.functions.lambert"),
    "numeric.torch_backend": ("numeric.compiler.torch_backend",),
    "svm.verification": ("svm.certificate",),
}
# The names that have changed as well, by their old module.
RENAMED = {
    ("catalog.network_bounds", "HeldOutBound"): "HeldOutKind",
    ("catalog.network_bounds", "SingleDrawBound"): "SingleDrawKind",
    ("catalog.posterior_bound", "PosteriorBound"): "PacBayesKind",
    ("catalog.stage_bound", "StageBound"): "RecursiveKind",
    ("catalog.situation", "Lack"): "UnmetRequirement",
    ("nn.draws", "PerExample"): "PerExampleNetwork",
    ("nn.frozen", "Cut"): "BackboneCut",
    ("nn.frozen", "_Part"): "_GraphPart",
    ("nn.frozen", "_Program"): "_TracedGraph",
    ("nn.route", "Use"): "WeightUse",
    ("derive.kernel.symbols", "Gaussian"): "StandardNormal",
    ("derive.kernel.symbols", "Kernel"): "DeclaredLaw",
    ("derive.kernel.terms", "Divergence"): "KullbackLeibler",
}


def find(old_module: str, name: str) -> object:
    """What a name of an old module stands for today."""
    for new_module in () if name.startswith("__") else MOVED[old_module]:
        names = vars(import_module(f"genbounds.{new_module}"))
        if (new_name := RENAMED.get((old_module, name), name)) in names:
            return names[new_name]
    raise AttributeError(f"genbounds.{old_module} has no {name!r}")


class OldPaths(MetaPathFinder, Loader):
    """Serves an old module as an empty one that looks its names up on demand."""

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, module = fullname.partition(".")
        return ModuleSpec(fullname, self) if package == "genbounds" and module in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        old_module = module.__name__.partition(".")[2]
        vars(module)["__getattr__"] = lambda name: find(old_module, name)


def install() -> None:
    sys.meta_path.insert(0, OldPaths())  # first, so that a file left by an older install is never loaded
