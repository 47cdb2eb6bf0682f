"""The commands on certificates: certify and verify."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from .. import catalog
from ..catalog.planning import make_plan
from ..derive.kernel import MOST_WORK
from ..numeric.files import as_json as certificate_json
from ..numeric.files import require_writable
from .formats import DeviceOption, JsonFlag, print_json, read_assignments

_KINDS = (
    "pac-bayes, single-draw, held-out, recursive or compression; repeated, the best of those; "
    "or best, of the first three."
)


def certify(
    dataset: Annotated[str, Option(help="digits, mnist or fashion-mnist.")] = "digits",
    data_dir: Annotated[Path | None, Option(help="A folder with the four IDX files; else they are downloaded.")] = None,
    prior_fraction: Annotated[float | None, Option(help="The share of the data that the prior is learnt on.")] = None,
    delta: Annotated[float, Option(help="The total probability with which the certificate may fail.")] = 0.05,
    seed: Annotated[int, Option(help="Fixes the split, the training and the draws.")] = 0,
    kind: Annotated[list[str] | None, Option(help=_KINDS)] = None,
    bound: Annotated[str | None, Option(help="The id of a bound, in place of the recipe's own.")] = None,
    param: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="A parameter of the bound.")] = None,
    out: Annotated[Path | None, Option(help="Save the certificate to this file.")] = None,
    weights: Annotated[Path | None, Option(help="Save its weights to this file, as safetensors.")] = None,
    checkpoint: Annotated[Path | None, Option(help="Keep the state of training here, and resume from it.")] = None,
    device: DeviceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a network on a public data set, and certify its risk."""

    params = read_assignments(param or [])
    kinds = kind[0] if kind and len(kind) == 1 else kind or None
    # A mistake shows at once, before torch loads. Without a bound, the parameters are those of the recipe's own.
    make_plan(kinds, bound, delta=delta, params=params if bound else None)
    files = [require_writable(path) for path in (out, weights, checkpoint) if path is not None]
    if len(set(files)) < len(files):
        raise ValueError("--out, --weights and --checkpoint must name different files")
    from ..nn.recipes import certify_dataset

    certificate = certify_dataset(
        dataset,
        data_dir=data_dir,
        prior_fraction=prior_fraction,
        delta=delta,
        seed=seed,
        kind=kinds,
        bound=bound,
        params=params,
        checkpoint=checkpoint,
        device=device,
    )
    try:
        print(certificate_json(certificate.to_dict()) if as_json else certificate)
    finally:  # a failure to print must not cost the file
        if out is not None:
            certificate.save(out)
        if weights is not None:
            certificate.weights.save(weights)


def verify(
    file: Annotated[
        Path, typer.Argument(help="A file that `certify`, `holdout`, `svm` or `subsets` saved with --out.")
    ],
    allow_assumed: Annotated[bool, Option("--allow-assumed", help="Accept the lemmas that it assumes.")] = False,
    as_json: JsonFlag = False,
    work: Annotated[int, Option(min=0, help="The limit on work, in calls of a function; 0 is no limit.")] = MOST_WORK,
) -> None:
    """Replay a certificate's steps and compute its value again. The exit status is 0 only if it is valid."""

    verdict = catalog.verify(file, allow_assumed=allow_assumed, work=work or None)
    if as_json:
        assumed = [] if verdict.certificate is None else list(verdict.certificate.assumed)
        notes = {"reason": verdict.reason, "assumed": assumed, "contradiction": verdict.contradiction}
        print_json({"valid": verdict.valid, "value": verdict.value} | {name: x for name, x in notes.items() if x})
    else:
        print(f"valid, given its measurements: {verdict.certificate}" if verdict else f"not valid: {verdict.reason}")
    raise typer.Exit(0 if verdict else 1)
