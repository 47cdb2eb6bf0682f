"""What a certificate calls its model and its data."""

from pathlib import PurePath

from torch.nn import Module

from ..laws.gaussian import Gaussian


def model_name(model: Module) -> str:
    """Its class and its size, with the name under which a library such as transformers loaded it."""
    network = model.model if isinstance(model, Gaussian) else model
    source = getattr(network, "name_or_path", None)
    loaded = f" ({PurePath(source).name})" if source and isinstance(source, str) else ""  # a folder's path is private
    count = sum(weight.numel() for weight in network.parameters())
    return f"a {type(network).__name__}{loaded}" + (f" of {count:,} parameters" if count else "")


def data_name(dataset: object, fingerprint: str) -> str:
    """`dataset` is the name of a public one, or None."""
    return f"{f'the {dataset} training set' if dataset else 'a sample'} with the fingerprint {fingerprint[:12]}"
