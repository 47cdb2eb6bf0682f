"""The command on random-subset bounds for networks."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from ..numeric.files import figure_format, require_writable
from .formats import DeviceOption, JsonFlag, print_json


def subsets(
    dataset: Annotated[str, Option(help="mnist, fashion-mnist or digits.")] = "mnist",
    data_dir: Annotated[Path | None, Option(help="A folder with the four IDX files; else they are downloaded.")] = None,
    network: Annotated[str, Option(help="mlp, with two hidden layers of 600 units, or lenet5.")] = "mlp",
    over: Annotated[str, Option(help="What to vary: time, size or labels.")] = "time",
    steps: Annotated[list[int] | None, Option(help="A checkpoint, in steps of SGD. Repeat it for several.")] = None,
    n: Annotated[list[int] | None, Option("--n", help="The size of a half. Repeat it for several.")] = None,
    random_labels: Annotated[
        list[float] | None, Option(help="The share of labels to randomise. Repeat it for several.")
    ] = None,
    learning_rate: Annotated[float, Option(help="Of SGD, which has momentum 0.9.")] = 0.003,
    batch_size: Annotated[int | None, Option(help="By default n/100, and at least 10.")] = None,
    delta: Annotated[float, Option(help="The total probability with which any bound in the table may fail.")] = 0.05,
    seed: Annotated[int, Option(help="Fixes the pairs, the coins, the training and the draws.")] = 0,
    plot: Annotated[
        Path | None, Option(help="A .png, .pdf or .svg file; by default subsets-DATASET-NETWORK-OVER.png.")
    ] = None,
    out: Annotated[Path | None, Option(help="Save the study to this file, as JSON.")] = None,
    device: DeviceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Train by SGD on a random half of a data set, and bound the loss on the other half and on the population."""
    if out is not None:
        require_writable(out)
    from ..nn.subsets.presets import NETWORKS, require_preset, study_dataset

    require_preset(dataset, network, over)
    plot = plot or Path(f"subsets-{dataset}-{network}-{over}.png")
    figure_format(plot)
    if out is not None and require_writable(out) == require_writable(plot):
        raise ValueError("--out and --plot must name different files")

    study = study_dataset(
        dataset,
        network,
        over,
        data_dir=data_dir,
        steps=steps,
        n=n,
        random_labels=random_labels,
        learning_rate=learning_rate,
        batch_size=batch_size,
        delta=delta,
        seed=seed,
        device=device,
    )
    try:
        if as_json:
            print_json(study.to_dict())
        else:
            print(f"{study}\nPlot: {plot}")
    finally:  # a failure to print must not cost the files
        if out is not None:
            study.save(out)
        study.plot(plot, title=f"{NETWORKS[network]} on {dataset}")
