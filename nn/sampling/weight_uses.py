"""How a network uses its stochastic weights, and which axis of each tensor that meets one runs over the examples.

Shapes alone cannot tell a batch axis from a sequence that happens to be as long. So the network is recorded on two
batch sizes, and the axis that grows with them is the batch. It may come second, as in attention, or be merged with the
axes after it.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch.nn.functional as F
from torch import Tensor
from torch.nn import Module, Parameter
from torch.overrides import TorchFunctionMode

from ...derive import Refused
from ..data.calling import run_model
from ..data.inputs import RAGGED, Inputs, count_rows, joined_shape

# What a model may ask of a weight without reading its values.
METADATA = frozenset(
    {"shape", "size", "dim", "ndim", "numel", "__len__", "dtype", "device", "is_cuda", "requires_grad", "layout"}
    | {"is_floating_point", "is_complex", "is_nested", "is_contiguous", "new_zeros", "new_ones", "new_full"}
)
DERIVED = ""  # the name of a tensor that is computed from weights and constants, such as a slice of a weight
_CONTAINERS = (list, tuple, dict)


class NoRoute(Exception):
    """The network does something with a stochastic weight that cannot be done for each example separately."""


@dataclass(frozen=True)
class Slot:
    """An argument or a result of a call. For a tensor, `shape` is what it would be in a batch of one."""

    name: str | None = None  # of a stochastic tensor
    shape: tuple[int, ...] | None = None
    axis: int | None = None  # along which a tensor holds the examples
    size: int | None = None  # for a number that is proportional to the batch, its value for one example

    def fits(self, shape: tuple[int, ...] | None, batch: int) -> bool:
        """Whether this is its shape in a batch. An axis that follows the padded length may have any length."""
        if self.shape is None or shape is None:
            return self.shape is shape
        if len(shape) != len(self.shape):
            return False
        for axis, (expected, found) in enumerate(zip(self.shape, shape, strict=True)):
            copies = batch if axis == self.axis else 1
            if found % copies if expected == RAGGED else found != expected * copies:
                return False
        return True


@dataclass(frozen=True)
class WeightUse:
    """One call that has a stochastic argument. The slots follow `leaves`."""

    function: Callable[..., Any]
    arguments: tuple[Slot, ...]
    results: tuple[Slot, ...]


@dataclass(frozen=True)
class Route:
    """The uses in order. Weights in `local` and `looked_up` are used once, in a way that needs no draw of them all."""

    uses: tuple[WeightUse, ...]
    local: frozenset[str] = frozenset()
    looked_up: frozenset[str] = frozenset()


@dataclass(frozen=True)
class RecordedCall:
    function: Callable[..., Any]
    arguments: list[Any]
    results: list[Any]
    shapes: list[tuple[int, ...] | None]  # of the arguments and then the results, before any later call changes them


class Recording(TorchFunctionMode):
    """While active, lists every torch call that may read values. It holds their tensors, so no id is reused."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[RecordedCall] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if name_of(func) not in METADATA:
            if args and isinstance(result, Tensor) and result is args[0] and not is_in_place(func):
                result = result.view_as(result)  # an idle cast gives its argument back, but a result needs its own id
            arguments, results = list(leaves((args, kwargs or {}))), list(leaves(result))
            self.calls.append(RecordedCall(func, arguments, results, [shape_of(leaf) for leaf in arguments + results]))
        return result


def record_calls(network: Module, x: Inputs) -> list[RecordedCall]:
    recording = Recording()
    with recording:
        run_model(network, x)
    return recording.calls


def find_route(network: Module, means: Mapping[str, Tensor], small: Inputs, large: Inputs) -> Route:
    """From two batches whose sizes have no common factor."""
    batches = count_rows(small), count_rows(large)
    first, second = record_calls(network, small), record_calls(network, large)
    if [call.function for call in first] != [call.function for call in second]:
        raise NoRoute("the calls that the model makes change with the batch")
    names = {id(mean): name for name, mean in means.items()}
    uses = []
    for on_small, on_large in zip(first, second, strict=True):
        if any(id(leaf) in names for leaf in on_small.arguments):
            use = _weight_use(on_small, on_large, names, batches)
            for leaf, slot in zip(on_small.results, use.results, strict=True):
                if slot.shape is not None and slot.axis is None:
                    names[id(leaf)] = DERIVED
            uses.append(use)
    return _with_shortcuts(uses)


def joined_route(short: Route, long: Route) -> Route:
    """One route for batches of any length, from those for two lengths."""

    def outline(use: WeightUse) -> object:
        slots = (*use.arguments, *use.results)
        return use.function, len(use.arguments), [(s.name, s.axis, s.size, s.shape and len(s.shape)) for s in slots]

    def joined(a: Sequence[Slot], b: Sequence[Slot]) -> tuple[Slot, ...]:
        pairs = zip(a, b, strict=True)
        return tuple(replace(x, shape=joined_shape(x.shape, y.shape)) if x.shape and y.shape else x for x, y in pairs)

    if list(map(outline, short.uses)) != list(map(outline, long.uses)):
        raise NoRoute("the way in which the model uses its weights changes with the length of a batch")
    uses = (
        WeightUse(a.function, joined(a.arguments, b.arguments), joined(a.results, b.results))
        for a, b in zip(short.uses, long.uses, strict=True)
    )
    return Route(tuple(uses), short.local & long.local, short.looked_up & long.looked_up)


def _weight_use(
    on_small: RecordedCall, on_large: RecordedCall, names: Mapping[int, str], batches: tuple[int, int]
) -> WeightUse:
    weights = [names[id(leaf)] or "a function of the weights" for leaf in on_small.arguments if id(leaf) in names]
    where = f"{', '.join(weights)} in {name_of(on_small.function)}"
    if (len(on_small.arguments), len(on_small.results)) != (len(on_large.arguments), len(on_large.results)):
        raise NoRoute(f"{where} meets a number of tensors that changes with the batch")
    count = len(on_small.arguments)
    values = zip(on_small.arguments + on_small.results, on_large.arguments + on_large.results, strict=True)
    slots = [
        _slot(names.get(id(pair[0])) if index < count else None, pair, shapes, batches, where)
        for index, (pair, *shapes) in enumerate(zip(values, on_small.shapes, on_large.shapes, strict=True))
    ]
    use = WeightUse(on_small.function, tuple(slots[:count]), tuple(slots[count:]))
    tensors = [slot for slot in use.results if slot.shape is not None]
    if not tensors or len(tensors) != sum(leaf is not None for leaf in on_small.results):
        raise NoRoute(f"{where} gives something other than tensors")
    if any(slot.axis is not None for slot in use.arguments) and any(slot.axis is None for slot in tensors):
        raise NoRoute(f"{where} gives a result that has no axis for the batch")
    if is_in_place(use.function) and use.arguments[0].axis is None:
        raise NoRoute(f"{where} writes to a tensor that all examples share")
    return use


def _slot(name: str | None, pair: tuple[Any, Any], shapes: Sequence[Any], batches: tuple[int, int], where: str) -> Slot:
    def for_one(a: int, b: int) -> int:
        if a * batches[1] != b * batches[0]:
            raise NoRoute(f"{where} meets a size that is not proportional to the batch")
        return a // batches[0]

    on_small, on_large = shapes
    if on_small is None and on_large is None:
        grows_with_batch = all(type(x) is int for x in pair) and pair[0] != pair[1]
        return Slot(size=for_one(*pair)) if grows_with_batch else Slot()
    if on_small == on_large:
        return Slot(name, on_small)
    if on_small is None or on_large is None or len(on_small) != len(on_large):
        raise NoRoute(f"{where} meets a tensor whose axes change with the batch")
    axis, *others = (axis for axis in range(len(on_small)) if on_small[axis] != on_large[axis])
    if others:
        raise NoRoute(f"{where} meets a tensor with two axes for the batch")
    return Slot(name, (*on_small[:axis], for_one(on_small[axis], on_large[axis]), *on_small[axis + 1 :]), axis)


def _with_shortcuts(uses: Sequence[WeightUse]) -> Route:
    counts = Counter(slot.name for use in uses for slot in use.arguments)
    local: set[str] = set()
    looked_up: set[str] = set()
    for use in uses:
        x, *rest = use.arguments
        if not (rest and x.axis is not None and rest[0].name and counts[rest[0].name] == 1):
            continue
        if use.function is F.embedding:
            looked_up.add(rest[0].name)
        elif use.function is F.linear and x.shape and x.shape[:-1] == (1,) and is_affine(use):
            local |= {slot.name for slot in rest if slot.name and counts[slot.name] == 1}
    return Route(tuple(uses), frozenset(local), frozenset(looked_up))


def is_affine(use: WeightUse) -> bool:
    """Whether a call of `linear` has a matrix, at most a bias for each of its rows, and examples on its first axis."""
    x, weight, *rest = use.arguments
    if x.axis != 0 or len(x.shape or ()) < 2 or weight.shape is None or len(weight.shape) != 2:
        return False
    return weight.axis is None and all(s.axis is None and s.shape in (None, weight.shape[:1]) for s in rest)


def is_in_place(function: Callable[..., Any]) -> bool:
    name = name_of(function)
    return name in ("__iadd__", "__isub__", "__imul__", "__itruediv__") or (name[-1] == "_" and name[-2] != "_")


def require_registered(function: Callable[..., Any], arguments: Sequence[Any], parameter_ids: set[int]) -> None:
    unknown = [leaf for leaf in arguments if isinstance(leaf, Tensor) and id(leaf) not in parameter_ids]
    if any(isinstance(leaf, Parameter) for leaf in unknown):  # this test of a class is slow, so few get it
        raise Refused(
            f"The model passes {name_of(function)} a parameter that it has not registered, or reaches one by a way "
            "round its module, so it can be neither sampled nor checked. A lambda or hook that captured the original "
            "model does this, and so does a plain list of layers or weights. Use a method, or a ModuleList."
        )


def leaves(value: object) -> Iterator[Any]:
    if not isinstance(value, _CONTAINERS):
        yield value
        return
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, _CONTAINERS):
            yield from leaves(item)
        else:  # with no call for it, as this runs on every torch call of every batch
            yield item


def with_leaves(value: Any, new: Iterator[Any]) -> Any:
    """`value` with its leaves taken from `new`."""
    if isinstance(value, dict):
        return {key: with_leaves(item, new) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [with_leaves(item, new) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return next(new)


def shape_of(leaf: object) -> tuple[int, ...] | None:
    return tuple(leaf.shape) if isinstance(leaf, Tensor) and not leaf.is_nested else None


def name_of(function: Any) -> str:
    """The name of a function, or of the tensor attribute that it reads."""
    name = getattr(function, "__name__", repr(function))
    return str(getattr(function.__self__, "__name__", name) if name == "__get__" else name)
