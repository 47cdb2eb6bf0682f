"""A network cut in two before the first use of a stochastic weight, so that the frozen front need only run once.

torch.fx traces the forward passes that join frozen and stochastic submodules, and takes all others whole. A model that
it cannot trace, or whose two parts do not reproduce it, is simply not cut.
"""

import copy
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, fx
from torch.nn import Module, Sequential

from ..data.calling import forward_of, run_model
from ..data.examples import Examples
from ..data.inputs import Inputs, Layout, count_rows, map_inputs, parts_of, select_rows
from ..laws.gaussian import Gaussian, call_with, private_copy, stochastic_parameters
from ..runtime.devices import evaluating
from ..runtime.progress import track
from ..runtime.randomness import CPU, Stream
from .batch_sizes import BatchLimits, inputs_per_row
from .padding_checks import check_padding
from .trial_runs import (
    check_independence,
    check_registered,
    clone_inputs,
    equal_up_to_rounding,
    inflated_stds,
    one_draw,
)

_MOST_BYTES = 2**30  # of features that are kept for training
_ON_A_CPU = BatchLimits(values=2**22, rows=1024)


@dataclass(frozen=True, eq=False)
class BackboneCut:
    """`head(front(x))` is `model(x)` in eval mode. Both share the model's submodules, under the same names."""

    model: Module
    front: Module
    head: Module
    device: torch.device
    batch_size: int
    feature_bytes: int  # of one example

    def fits(self, examples: Examples) -> bool:
        """Whether it is reasonable to hold the features of all these examples."""
        return len(examples) * self.feature_bytes <= _MOST_BYTES

    def features(self, examples: Examples, stage: str | None = None) -> Examples:
        """The same examples in the same order, as inputs of the head."""
        self.model.eval()
        stored: Any = None
        start = 0
        with evaluating(self.device):
            check_padding(self.front, examples, self.device)
            batches = examples.batches(self.batch_size, self.device)
            for x, y in track(batches, examples.count_batches(self.batch_size), stage):
                if stored is None:
                    check_independence(self.model, x)  # no later probe sees the front
                features = self.front(x)
                if stored is None:
                    stored = map_inputs(
                        lambda part: part.new_empty((len(examples), *part.shape[1:]), device=CPU), features
                    )
                for whole, part in zip(parts_of(stored), parts_of(features), strict=True):
                    whole[start : start + len(y)] = part
                start += len(y)
        return Examples(
            stored, examples.y[examples.indices], torch.arange(len(examples)), batch_size=examples.batch_size
        )

    def whole_network(self, head: Module) -> Module:
        """A copy of the model, with the weights and buffers of a trained copy of the head."""
        model = private_copy(self.model)
        model.load_state_dict(head.state_dict(), strict=False)
        for name, weight in head.named_parameters():
            model.get_parameter(name).requires_grad_(weight.requires_grad)
        return model.eval()

    def whole(self, q: Gaussian) -> Gaussian:
        """A distribution over the head, as one over the model."""
        stds = {name: torch.ones_like(log_std) for name, log_std in q.log_std.items()}
        whole = Gaussian(self.whole_network(q.model), stds, stochastic=[_escape_pattern(name) for name in stds])
        with torch.no_grad():
            for name, log_std in whole.log_std.items():
                log_std.copy_(q.log_std[name])
        return whole


def cut_backbone(model: Module, examples: Examples, means: Mapping[str, Tensor] | None = None) -> BackboneCut | None:
    """Put `model` in eval mode, and cut it if that saves work. `means` are by default the trainable parameters."""
    means = stochastic_parameters(model) if means is None else means
    stochastic = {id(mean) for mean in means.values()}
    if not any(_is_costly(part) and not _has_parameter_in(part, stochastic) for part in model.eval().modules()):
        return None
    if examples.has_ragged_labels:
        return None
    device, stream = next(iter(means.values())).device, Stream(0, "cut")
    x, _ = examples.draw(examples.capped(5), stream.generator()).load(device)
    with evaluating(device), stream.as_global(device):
        activation = check_registered(model, means, x)
        try:
            front, head = _divide_graph(model, _trace(model, means, x), stochastic)
            features = front(clone_inputs(x))
            stds = inflated_stds(means, {name: mean.new_full((), 1e-3) for name, mean in means.items()})
            weights = one_draw(means, stds, (stream / "weights").generator(device))
            if not _reproduces(model, head, x, features, weights) or _keeps_lengths(front, examples, device):
                return None
        except Exception:  # tracing runs the user's code on stand-ins, which can fail in any way
            return None
    size = sum(part.nbytes for part in parts_of(features)) // count_rows(x)
    rows = _ON_A_CPU.on(device).count(activation, inputs_per_row(x))
    return BackboneCut(model, front, head, device, examples.capped(max(8, rows)), size)


@dataclass(frozen=True)
class _NodeReference:
    """Stands for a node among the arguments of a later one, in a pickle."""

    name: str


class _TracedGraph:
    """A traced graph. It never changes, so copies of a module share it."""

    def __init__(self, graph: fx.Graph) -> None:
        self.graph = graph

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> list[tuple[Any, ...]]:
        """A flat list of steps, as pickle would recurse through the graph's linked nodes."""

        def named(source: fx.Node) -> Any:
            return _NodeReference(source.name)

        steps = []
        for node in self.graph.nodes:
            args, kwargs = fx.map_arg((node.args, node.kwargs), named)
            steps.append((node.name, node.op, node.target, args, dict(kwargs)))
        return steps

    def __setstate__(self, steps: list[tuple[Any, ...]]) -> None:
        self.graph = fx.Graph()
        copies: dict[str, fx.Node] = {}

        def linked(argument: Any) -> Any:
            return copies[argument.name] if isinstance(argument, _NodeReference) else argument

        for name, op, target, *arguments in steps:
            args, kwargs = fx.node.map_aggregate(tuple(arguments), linked)
            copies[name] = self.graph.create_node(op, target, args, kwargs, name)


class _GraphPart(Module):
    def __init__(self, graph: fx.Graph) -> None:
        super().__init__()
        self._traced_program = _TracedGraph(graph)

    def forward(self, x: Inputs) -> Any:
        interpreter = fx.Interpreter(self, graph=self._traced_program.graph)
        interpreter.extra_traceback = False
        return interpreter.run(x)


class _ModelCaller(Module):
    """Traced in place of the model, so that the model's hooks and default arguments work as in any call."""

    def __init__(self, model: Module, x: Inputs) -> None:
        super().__init__()
        self.model = model
        self.keywords = list(x) if isinstance(x, dict) and forward_of(model).takes_keywords(x) else None

    def forward(self, x: Any) -> Any:
        return run_model(self.model, {key: x[key] for key in self.keywords} if self.keywords else x)


class _BackboneTracer(fx.Tracer):
    proxy_buffer_attributes = True

    def __init__(self, stochastic: set[int], x: Inputs) -> None:
        super().__init__()
        self.stochastic, self.x = stochastic, x

    def is_leaf_module(self, m: Module, module_qualified_name: str) -> bool:
        if not _has_parameter_in(m, self.stochastic):
            return True
        if module_qualified_name == "model" or isinstance(m, Sequential):
            return False
        return super().is_leaf_module(m, module_qualified_name) or {id(w) for w in m.parameters()} <= self.stochastic

    def call_module(self, m: Module, forward: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """For `torch.nn.ReLU()(x)`, a layer that is made for one call. It holds nothing, so it is traced through."""
        if m not in (self.submodule_paths or {}) and not [*m.parameters(), *m.buffers()]:
            return forward(*args, **kwargs)
        return super().call_module(m, forward, args, kwargs)

    def keys(self, obj: fx.Proxy) -> Any:
        """For `self.backbone(**x)`."""
        return list(self.x) if obj.node.op == "placeholder" and isinstance(self.x, dict) else super().keys(obj)


def _trace(model: Module, means: Mapping[str, Tensor], x: Inputs) -> fx.Graph:
    trial = copy.deepcopy(model)  # a forward pass may leave stand-ins behind in its module
    graph = _BackboneTracer({id(trial.get_parameter(name)) for name in means}, x).trace(_ModelCaller(trial, x))
    for node in graph.nodes:
        if node.op in ("call_module", "get_attr"):
            if not node.target.startswith("model."):
                raise ValueError("tracing has computed a constant, which may be a function of the weights")
            node.target = node.target.removeprefix("model.")
    return graph


def _divide_graph(model: Module, graph: fx.Graph, stochastic: set[int]) -> tuple[Module, Module]:
    def held(node: fx.Node) -> Any:
        return operator.attrgetter(str(node.target))(model) if node.op in ("call_module", "get_attr") else None

    nodes = list(graph.nodes)
    first = next(index for index, node in enumerate(nodes) if _has_parameter_in(held(node), stochastic))
    # The order is kept, since a step may write to its argument. Only picking a part of the input moves forward.
    selections = [
        node for node in nodes[first:] if node.target is operator.getitem and node.all_input_nodes == nodes[:1]
    ]
    front_nodes = nodes[:first] + selections
    head_nodes = [node for node in nodes[first:] if node not in selections]
    if not any(_is_costly(held(node)) for node in front_nodes):
        raise ValueError("nothing would be saved")
    trained = {id(buffer) for node in head_nodes if node.op == "call_module" for buffer in held(node).buffers()}
    if any(_has_buffer_in(held(node), trained) for node in front_nodes):
        raise ValueError("training the head would change the front, whose features are computed only once")
    crossing = [node for node in front_nodes if any(user in head_nodes for user in node.users)]
    features = [node for node in crossing if node.op != "get_attr"]

    front, head = fx.Graph(), fx.Graph()
    copies = _copy_into(front, front_nodes, {})
    front.output({node.name: copies[node] for node in features} if len(features) > 1 else copies[features[0]])
    x = head.placeholder("x")
    copies = {
        node: head.call_function(operator.getitem, (x, node.name)) if len(features) > 1 else x for node in features
    }
    _copy_into(head, [node for node in crossing if node not in features] + head_nodes, copies)
    return _graph_part(model, front, set()), _graph_part(model, head, stochastic)


def _copy_into(graph: fx.Graph, nodes: Iterable[fx.Node], copies: dict[fx.Node, fx.Node]) -> dict[fx.Node, fx.Node]:
    for node in nodes:
        copies[node] = graph.node_copy(node, copies.__getitem__)
    return copies


def _graph_part(model: Module, graph: fx.Graph, stochastic: set[int]) -> Module:
    """The graph, with what it refers to and every stochastic weight, in the model's own order."""
    needed = [node.target for node in graph.nodes if node.op in ("call_module", "get_attr")]
    needed += [name for name, weight in model.named_parameters(remove_duplicate=False) if id(weight) in stochastic]
    return _graft(model, _GraphPart(graph), needed).eval()


def _graft(source: Module, onto: Module, paths: Sequence[str]) -> Module:
    heads = {path.partition(".")[0] for path in paths}
    for name in dict.fromkeys([*source._parameters, *source._buffers, *source._modules, *sorted(heads)]):
        if name in heads:
            value = getattr(source, name)
            if name not in paths:
                inner = [path.removeprefix(f"{name}.") for path in paths if path.startswith(f"{name}.")]
                value = _graft(value, Module(), inner)
            if name in source._buffers:
                onto.register_buffer(name, value)
            else:
                setattr(onto, name, value)
    return onto


def _reproduces(model: Module, head: Module, x: Inputs, features: Inputs, weights: Mapping[int, Tensor]) -> bool:
    """Also on rows of the features in another order, so each row must hold all that belongs to its example."""
    if not all(isinstance(part, Tensor) and len(part) == count_rows(x) for part in parts_of(features)):
        return False
    outputs, order = (
        call_with(model, weights, clone_inputs(x)),
        [row % count_rows(x) for row in (3, 0, 4)[: count_rows(x)]],
    )
    return equal_up_to_rounding(call_with(head, weights, select_rows(features, order)), outputs[order], outputs)


def _keeps_lengths(front: Module, examples: Examples, device: torch.device) -> bool:
    """Whether the features of long and short examples differ in shape, so that no one tensor could store them."""
    if not examples.is_ragged:
        return False
    ends = {*examples.sizes.argmin(dim=0).tolist(), *examples.sizes.argmax(dim=0).tolist()}
    return len({Layout.of(front(examples.take(slice(end, end + 1)).load(device)[0])) for end in ends}) > 1


def _has_parameter_in(part: object, stochastic: set[int]) -> bool:
    return not stochastic.isdisjoint(map(id, part.parameters() if isinstance(part, Module) else [part]))


def _has_buffer_in(part: object, buffers: set[int]) -> bool:
    return not buffers.isdisjoint(map(id, part.buffers() if isinstance(part, Module) else [part]))


def _is_costly(part: object) -> bool:
    """It has weights or is the user's own, unlike a Flatten or a ReLU."""
    if not isinstance(part, Module):
        return False
    return any(layer._parameters or not type(layer).__module__.startswith("torch.nn") for layer in part.modules())


def _escape_pattern(name: str) -> str:
    return "".join(f"[{letter}]" if letter in "*?[" else letter for letter in name)
