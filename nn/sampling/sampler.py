"""A snapshot of a distribution over weights that has passed the probes, and runs on the fastest path that is exact."""

from functools import partial, reduce

import torch
from torch import Tensor

from ...derive import Refused
from ..data.calling import run_model
from ..data.examples import Examples
from ..data.inputs import ColumnNames, Inputs, Layout, count_rows, in_batches, select_rows
from ..laws.gaussian import Gaussian, call_with, placement, private_copy, require_precision, shortens_rows
from ..laws.unpriced_state import differences
from ..runtime.devices import evaluating
from ..runtime.randomness import Stream
from ..runtime.tensor_files import have_same_bits
from .backbone_cut import cut_backbone
from .batch_sizes import BatchLimits, inputs_per_row
from .padding_checks import check_padding, route_trials
from .per_example import OffRoute, PerExampleDraws, PerExampleNetwork
from .trial_runs import (
    check_independence,
    check_registered,
    check_repeatable,
    clone_inputs,
    inflated_stds,
    one_draw,
    output_shape,
    verified_route,
)
from .weight_uses import NoRoute, Route, joined_route

LOCAL, EXPLICIT, BLOCKS = "local reparameterisation", "per-example weights", "one draw for each block"

_LEAST_ROUTED = 3  # finding the batch axis takes trials on two sizes above one
_CPU_VALUES, _CPU_ROWS = 2**21, 1024  # a batch's drawn weights and activations then stay within the cache
_MOST_READ = 1024  # for a trial batch, as no workers read those. A GPU's larger batch repeats them


class Sampler:
    """Runs a private copy of `q` in eval mode, so the original keeps its mode, weights and buffers.

    Outputs come in two steps, `features` and then `per_example` or `shared`, so that many draws can follow one run of
    the frozen front. Where `blocks` is set, a draw for each example takes a forward pass each, and `obstacle` says why.
    """

    # An older pickle has none of these.
    columns: ColumnNames | None = None
    most_rows: int | None = None  # the user's batch size
    is_collated = False  # then a batch may have any length
    _routed: Layout | None = None  # the features, of those lengths, that the route serves

    def __init__(self, q: Gaussian, examples: Examples, stream: Stream) -> None:
        require_precision(q.mean)  # a Gaussian can be cast after it is made
        self.q = private_copy(q).requires_grad_(False).eval()
        self.device, self.dtype = placement(self.q)
        self.layout, self.columns = examples.layout, examples.columns
        self.most_rows, self.is_collated = examples.batch_size, examples.is_collated
        self._means = self.q.mean
        self._stds = {name: log_std.exp() for name, log_std in self.q.log_std.items()}
        with evaluating(self.device), stream.as_global(self.device):
            self._probe(examples, (stream / "examples").generator(), (stream / "weights").generator(self.device))
        self._restore_means(q)
        self.require_unchanged(q)

    def __call__(self, x: Inputs, generator: torch.Generator) -> Tensor:
        """The outputs for one batch on this device, each row under its own independent draw of all the weights."""
        return self.per_example(self.features(x), generator)

    def features(self, x: Inputs) -> Inputs:
        """What the frozen front makes of a batch, which is the batch itself if there is none."""
        with evaluating(self.device):
            features: Inputs = in_batches(self._cut.front, x, self.most_rows) if self._cut else x
        return features

    def per_example(self, features: Inputs, generator: torch.Generator, memo: list[Tensor] | None = None) -> Tensor:
        """The outputs under a draw for each row. Calls on equal features may share a `memo`, which starts empty."""
        count = count_rows(features)
        if self.most_rows is not None and count > self.most_rows:
            joined: Tensor = in_batches(lambda rows: self.per_example(rows, generator), features, self.most_rows)
            return joined
        is_routed = self._routed is None or self._routed.admits(Layout.of(features))
        if self._exact is None or count == 1 or not is_routed:  # a model may squeeze a batch axis of one away
            return torch.cat([self.shared(select_rows(features, [row]), generator) for row in range(count)])
        with evaluating(self.device), PerExampleDraws(self._exact, count, generator, memo):
            outputs: Tensor = run_model(self._head, features)
        return outputs

    def shared(self, features: Inputs, generator: torch.Generator) -> Tensor:
        """The outputs under one draw for the whole batch."""

        def run(rows: Inputs) -> Tensor:
            outputs: Tensor = call_with(self._head, weights, rows)
            if self.is_collated and outputs.ndim > len(self.output_shape):
                return outputs  # its length may be another than in the trial
            return outputs.reshape(count_rows(rows), *self.output_shape)

        with evaluating(self.device):
            weights = one_draw(self._means, self._stds, generator)
            joined: Tensor = in_batches(run, features, self.most_rows)
        return joined

    @property
    def has_front(self) -> bool:
        """Whether a frozen front runs once for many draws."""
        return self._cut is not None

    @property
    def blocks(self) -> bool:
        return self._exact is None and not self._is_one_by_one

    @property
    def _is_one_by_one(self) -> bool:
        """In so small a batch, a forward pass for each example costs less than blocks would."""
        return self.most_rows is not None and self.most_rows < _LEAST_ROUTED

    @property
    def path(self) -> str:
        """How the weights are sampled, for the record."""
        if self._exact is None:
            return BLOCKS if self.blocks else EXPLICIT
        local = self._exact.route.local
        if not local:
            return EXPLICIT
        if local == self._means.keys():
            return LOCAL
        return f"{EXPLICIT} and {LOCAL}"

    def require_unchanged(self, original: Gaussian) -> None:
        if names := differences(self.q, original):
            raise Refused(
                f"Running the model in eval mode changes {', '.join(names)}, so one example could affect the outputs "
                "for the next. Keep forward() free of side effects in eval mode. For a frozen weight, use no "
                "max_norm, and take weight_norm and spectral_norm from torch.nn.utils.parametrizations."
            )

    @torch.no_grad()
    def _restore_means(self, original: Gaussian) -> None:
        """The probes run the model at its means, and if it writes to them the draws would come from another law."""
        tables = {id(layer.weight) for layer in self.q.modules() if shortens_rows(layer)}
        for name, mean in original.mean.items():
            if id(self._means[name]) in tables:  # max_norm acts on each draw in the same way
                self._means[name].copy_(mean)
            elif not have_same_bits(self._means[name], mean):
                raise Refused(
                    f"Running the model in eval mode changes its weight {name}, so one example could affect the "
                    "outputs for the next. Clamp or normalise a copy of it in forward(), and not the weight itself."
                )

    def _probe(self, examples: Examples, example_generator: torch.Generator, generator: torch.Generator) -> None:
        def batch(size: int) -> Inputs:
            if self.is_collated:  # each row is read anew, and more rows than examples would only repeat them
                size = min(size, max(5, len(examples)))
            return self._trial_batch(examples.draw(examples.capped(size), example_generator))

        model, means = self.q.model, self._means
        sizes = (2, 3) if self.most_rows == 3 else (3, examples.capped(5))
        small, large = map(batch, sizes)  # sizes with no common factor show which axis is the batch
        self.output_shape = output_shape(model, small)
        check_independence(model, small)
        check_repeatable(model, small)
        longest = self._check_lengths(examples, generator) if examples.is_ragged else None
        widest = small if longest is None else self._trial_batch(longest.take(slice(1)))
        activation, inputs = check_registered(model, means, widest), inputs_per_row(widest)
        self._cut = cut_backbone(model, examples, means)
        self._head = self._cut.head if self._cut else model
        trials = [self.features(clone_inputs(x)) for x in (small, large)]
        if self._cut:
            activation, inputs = check_registered(self._head, means, trials[0]), inputs_per_row(trials[0])

        self._exact: PerExampleNetwork | None = None
        self.obstacle: str | None = None
        try:
            route = self._find_route(examples, sizes, trials, generator)
            self._exact = PerExampleNetwork(self._head, means, self._stds, route)
            self._size_batches(activation + self._count_drawn(route), inputs)
            # Shapes that depend on the data, as in routing to experts, may show only in a full batch.
            size = min(self.batch_size, self.load_size)
            self(batch(size) if longest is None else self._trial_batch(longest.take(slice(size))), generator)
        except (NoRoute, OffRoute) as reason:
            self._exact, self.obstacle = None, str(reason)
            self._size_batches(activation, inputs)
            # Examples may meet only through weights whose mean is zero, as in a residual branch at its start.
            check_independence(self._head, trials[1], one_draw(means, inflated_stds(means, self._stds), generator))
        check_independence(model, batch(self.load_size))

    def _trial_batch(self, examples: Examples) -> Inputs:
        x: Inputs = examples.take(slice(_MOST_READ)).load(self.device)[0]
        return x if len(examples) <= _MOST_READ else select_rows(x, torch.arange(len(examples)) % _MOST_READ)

    def _check_lengths(self, examples: Examples, generator: torch.Generator) -> Examples:
        """Check that padding matters neither at the mean, which may be zero, nor at a draw. Sort the longest first."""
        for weights in ({}, one_draw(self._means, inflated_stds(self._means, self._stds), generator)):
            check_padding(partial(call_with, self.q.model, weights), examples, self.device)
        return examples.by_length()

    def _find_route(
        self, examples: Examples, sizes: tuple[int, int], trials: list[Inputs], generator: torch.Generator
    ) -> Route:
        if self._is_one_by_one:
            raise NoRoute(f"batch_size is below {_LEAST_ROUTED}")
        pairs = [trials]
        if examples.layout.is_ragged:  # both batches of a pair must have one length, or it would pass for their size
            pairs = [
                [self.features(group.take(torch.arange(size) % len(group)).load(self.device)[0]) for size in sizes]
                for group in route_trials(examples)
            ]
        if self.is_collated:
            self._routed = reduce(Layout.joined, (Layout.of(pair[0]) for pair in pairs))
        return reduce(joined_route, (verified_route(self._head, self._means, self._stds, p, generator) for p in pairs))

    def _size_batches(self, values_per_example: int, inputs_per_example: int) -> None:
        limits = BatchLimits(_CPU_VALUES, _CPU_ROWS).on(self.device)
        self.batch_size = max(2, limits.count(values_per_example, inputs_per_example))
        self.batch_size = min(self.batch_size, self.most_rows or self.batch_size)
        self.load_size = self._cut.batch_size if self._cut else self.batch_size  # examples for one run of the front

    def _count_drawn(self, route: Route) -> int:
        never_drawn_whole = route.local | route.looked_up
        return sum(mean.numel() for name, mean in self._means.items() if name not in never_drawn_whole)
