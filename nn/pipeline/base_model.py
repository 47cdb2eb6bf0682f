"""The tensors that a weights file leaves out, since the model that was handed in has them.

Programs of release 0.1.0 load a file into a freshly initialised model, which works only if the file has every tensor.
So unless asked, it leaves some out only for a model of `transformers` or `peft`, which that release could not take.
"""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from torch import Tensor
from torch.nn import Module

from ..data.calling import is_from
from ..runtime.packed_state import is_packed
from ..runtime.snapshots import unwrapped
from ..runtime.tensor_files import digest, have_same_bits, tensors_of


@dataclass(frozen=True)
class BaseModel:
    """The names of the tensors that are as they were handed in, and of those among them to leave out by default.

    `unsaved` names the numbers that training has changed and that no file holds, as they are plain attributes.
    """

    unchanged: frozenset[str] = frozenset()
    left_out: frozenset[str] = frozenset()
    unsaved: tuple[str, ...] = ()


def base_of(network: Module, given: Module, drawn: Collection[str]) -> BaseModel:
    """How `network` stands to the model that was `given`. `drawn` names its stochastic parameters, if it has any."""
    ours, theirs = ordinary_tensors(network), ordinary_tensors(unwrapped(given))
    unchanged = frozenset(name for name in ours.keys() & theirs.keys() if have_same_bits(ours[name], theirs[name]))
    weights = dict(network.named_parameters())
    trainable = set(drawn) or {name for name, weight in weights.items() if weight.requires_grad}
    # Beside a head that it trains, peft keeps the original, which is often random and so differs at each loading.
    frozen = frozenset(name for name in unchanged & weights.keys() - trainable if ".original_module." not in name)
    is_transformers = is_from("transformers", type(network))
    if is_transformers and not drawn and not frozen and unchanged == ours.keys():
        return BaseModel(unchanged, unchanged)
    left_out = frozen if is_transformers or is_from("peft", type(network)) else frozenset()
    return BaseModel(unchanged, left_out, _changed_attributes(network, unwrapped(given)))


def _changed_attributes(network: Module, given: Module) -> tuple[str, ...]:
    def is_same(ours: Tensor | float, theirs: object) -> bool:
        if isinstance(ours, Tensor):
            return isinstance(theirs, Tensor) and (is_packed(ours) or have_same_bits(ours, theirs))
        return repr(ours) == repr(theirs)

    originals = dict(given.named_modules())
    return tuple(
        f"{prefix}.{name}".lstrip(".")
        for prefix, layer in network.named_modules()
        if prefix in originals
        for name, value in vars(layer).items()
        if isinstance(value, Tensor | float) and not is_same(value, vars(originals[prefix]).get(name))
    )


def ordinary_tensors(model: Module) -> dict[str, Tensor]:
    """The parameters and buffers that a file can restore."""
    return {name: tensor for name, tensor in tensors_of(model).items() if not is_packed(tensor)}


def written_digests(tensors: Mapping[str, Tensor]) -> str:
    """What a file records in place of these tensors."""
    return json.dumps({name: digest({name: tensors[name]}) for name in sorted(tensors)}, separators=(",", ":"))


def read_digests(path: object, text: str) -> dict[str, str]:
    try:
        digests = json.loads(text)
    except (ValueError, RecursionError):
        digests = None
    if not isinstance(digests, dict) or not all(isinstance(value, str) for value in digests.values()):
        raise ValueError(f"{path} is damaged: it does not say which tensors it leaves out")
    return digests


def require_base(path: object, digests: Mapping[str, str], tensors: Mapping[str, Tensor]) -> None:
    """The model's `tensors` must include the very ones that the file leaves out."""
    different = [name for name in digests if name not in tensors or digest({name: tensors[name]}) != digests[name]]
    if different:
        raise ValueError(
            f"model is not the base model of {path}: it differs in {different[:8]}, which is {len(different)} of the "
            f"{len(digests)} tensors that the file leaves out. Give the model as it was handed to certify, with the "
            "same weights. A file from weights.save(path, complete=True) needs only the architecture."
        )
