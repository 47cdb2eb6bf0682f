"""The command that estimates f-CMI and e-CMI on two classes of images."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from ..numeric.files import figure_format
from .formats import DeviceOption, JsonFlag, print_json


def information(
    dataset: Annotated[str, Option(help="mnist, fashion-mnist or digits.")] = "mnist",
    data_dir: Annotated[Path | None, Option(help="A folder with the four IDX files; else they are downloaded.")] = None,
    classes: Annotated[tuple[int, int], Option(help="The two classes to tell apart.")] = (4, 9),
    # Not --n, which torchrun takes for an abbreviation of its own options.
    size: Annotated[list[int] | None, Option(help="n, the number of training examples; may be repeated.")] = None,
    supersamples: Annotated[int, Option(help="How many sets of 2n examples are drawn.")] = 5,
    trainings: Annotated[int, Option(help="How many random halves of each are trained on.")] = 30,
    seed: Annotated[int, Option(help="Fixes the supersamples and the halves.")] = 0,
    store: Annotated[Path | None, Option(help="Keep finished trainings in this folder, and resume from it.")] = None,
    plot: Annotated[Path, Option(help="Save the plot here, as .png, .pdf or .svg.")] = Path("information.png"),
    device: DeviceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Estimate f-CMI and e-CMI bounds from repeated trainings. The results are estimates, not certificates."""
    from ..nn.information import report, two_classes

    figure_format(plot)
    with two_classes.joined() as rank:
        estimates = two_classes.run(
            dataset,
            classes,
            size,
            data_dir=data_dir,
            supersamples=supersamples,
            trainings=trainings,
            seed=seed,
            store=store,
            device=device,
        )
    if rank != 0:
        return
    published = two_classes.published(dataset, classes)
    try:
        if as_json:
            rows = [one.to_dict() | {"published": published.get(one.n)} for one in estimates]
            print_json({"kind": "estimate", "dataset": dataset, "classes": classes, "seed": seed, "rows": rows})
        else:
            print(report.table(estimates, published))
    finally:  # a failure to print must not cost the plot
        report.plot(estimates, plot, title=f"{dataset}, {classes[0]} against {classes[1]}", published=published)
