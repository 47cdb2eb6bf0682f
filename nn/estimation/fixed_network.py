"""The loss of each example under one network with fixed weights, which may be any module that torch can run.

The predictor is the network on one example alone. Batches stand in for that only where trial runs show that they give
the same, up to the rounding of float32. In half precision and in 8 bits they do not, so each example runs alone.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import torch
from torch import Tensor
from torch.nn import Module

from ...derive import Refused
from ..data.calling import run_model, with_batch_axis
from ..data.examples import Examples
from ..data.inputs import Inputs, count_rows, parts_of, select_rows
from ..laws.unpriced_state import module_differences
from ..losses.base import BoundedLoss
from ..runtime.devices import evaluating, in_float64, placed
from ..runtime.packed_state import has_packed_weights, is_packed
from ..runtime.progress import track
from ..runtime.randomness import Stream, host_generators
from ..runtime.snapshots import copied_bytes, snapshot
from ..runtime.tensor_files import have_same_bits, tensors_of
from ..sampling.batch_sizes import BatchLimits, inputs_per_row
from ..sampling.padding_checks import check_loss_padding, check_padding, has_labels_padded_first
from ..sampling.trial_runs import BATCH_DEPENDENCE, batch_outputs, clone_inputs, equal_up_to_rounding, output_shape
from .losses import example_losses, require_separable, require_unit_range
from .one_at_a_time import OneAtATime, in_its_own_class
from .token_checks import check_tokens
from .watching import Watch, refuse_outside_weights

# The values in a batch's largest activation on a CPU, and its rows, where the user gives no batch size.
_CPU_BUDGET, _CPU_ROWS = 2**24, 256
# Weights that are mapped from a file cannot be shared. Small batches, which cost a CPU little, make up for their copy.
_LARGE_COPY, _TIGHT_BUDGET = 2**26, 2**21
# A coarse model runs one example at a time in any case, so this only tells rounding from a model that is built to mix.
_COARSE_TOLERANCE, _COARSE_ROWS = 0.25, 16
_FAILURES = (RuntimeError, ValueError, IndexError, AssertionError, torch.jit.Error)


class FixedNetwork:
    """Runs a copy of `model` that has passed the trial runs. `model` must be a snapshot, and is never run itself.

    `given` is the user's own module, which the copy must not reach.
    """

    def __init__(
        self,
        model: Module,
        examples: Examples,
        device: torch.device,
        stream: Stream,
        *,
        given: Module | None = None,
    ) -> None:
        self.device, self._stream, self._model = device, stream, model
        self._is_tight = device.type == "cpu" and given is not None and copied_bytes(model, given) > _LARGE_COPY
        self._limits = BatchLimits(_TIGHT_BUDGET if self._is_tight else _CPU_BUDGET, _CPU_ROWS).on(device)
        self._budget = self._limits.values
        self._running = self._caller = placed(snapshot(model, is_ours=True), device)
        self._twin = snapshot(self._running, is_ours=True)
        # No two copies agree on these, such as the class that torch.fx makes for each.
        self._unlike = set(module_differences(self._running, self._twin))
        try:
            with self._measuring():
                self._probe(examples, given)
        except Refused:
            _refuse_changes(self._changed_tensors())  # that would be the cause, and its message has the names
            raise
        self._require_same_state()

    @property
    def runs_alone(self) -> bool:
        """Whether the predictor takes one example at a time."""
        return self._caller is not self._running

    def predictor(self) -> Module:
        """What has been measured. It is to be taken last."""
        # A DataLoader's batch size is one by default, and programs count on a predictor of their own model's class.
        if isinstance(self._caller, OneAtATime) and self._keeps_class:
            return in_its_own_class(self._caller)
        return self._caller

    def checked(self, name: str, examples: Examples, loss: BoundedLoss) -> Examples:
        """The examples, once their labels suit the loss, and once a trial batch does if it is the user's."""
        examples = loss.checked(name, examples, self.output_shape)
        if loss.is_users:
            with self._measuring():
                rows = min(examples.capped(8), max(2, self._budget // self._activation))
                x, y = examples.draw(rows, (self._stream / "loss").generator()).load(self.device)
                require_separable(loss, self._outputs(x), y)
        if loss.label_padding is None:
            may_count_padding = loss.is_users or self._pads_outputs or examples.has_ragged_labels
        else:
            may_count_padding = has_labels_padded_first(examples)
            with self._measuring():
                check_tokens(name, self._outputs, examples, self.device, **self._tolerance)
        if may_count_padding and not self.runs_alone:
            with self._measuring():
                check_loss_padding(partial(example_losses, loss), self._outputs, examples, self.device)
        return examples

    def losses(self, examples: Examples, loss: BoundedLoss, stage: str | None = None) -> Tensor:
        """The loss of each example in turn, scaled to [0, 1], in float64 on the CPU."""
        batches, found = self._batches(examples), list[Tensor]()
        with self._measuring():
            for x, y in track(examples.load_each(batches, self.device), len(batches), stage):
                found.append(self._batch_losses(loss, x, y, is_trial=not found))
            # State that is kept outside the module shows only in what it does.
            first, before = self._first
            is_repeatable = equal_up_to_rounding(self._alone(first), before, before)
        self._require_same_state()
        if not is_repeatable:
            raise Refused(BATCH_DEPENDENCE)
        losses = in_float64(torch.cat(found)).cpu()[torch.cat(batches).argsort()]
        require_unit_range(float(losses.min()), float(losses.max()))
        return losses

    @contextmanager
    def _measuring(self) -> Iterator[None]:
        with evaluating(self.device), self._stream.as_global(self.device):
            yield

    def _outputs(self, x: Inputs) -> Tensor:
        outputs = with_batch_axis(run_model(self._caller, x), count_rows(x))
        # A loss that is computed in half precision would be rounded too.
        return outputs.float() if outputs.is_floating_point() and outputs.element_size() < 4 else outputs

    def _batch_losses(self, loss: BoundedLoss, x: Inputs, y: Tensor, is_trial: bool) -> Tensor:
        """The first batch is a trial too, since a dependence may show only in a full one."""
        first = select_rows(x, [0]) if is_trial and len(y) > 1 else None
        outputs = self._outputs(x)
        if first is not None and not equal_up_to_rounding(outputs[0], self._alone(first), outputs):
            raise Refused(BATCH_DEPENDENCE)
        return example_losses(loss, outputs, y)

    def _batches(self, examples: Examples) -> list[Tensor]:
        """Positions. Examples of several lengths come longest first, so that a batch needs little padding."""

        def rows(activation: int, inputs: int) -> int:
            if self.runs_alone:
                return 1
            if examples.batch_size is None:
                return self._limits.count(activation, inputs)
            return examples.capped(max(1, self._budget // activation)) if self._is_tight else examples.batch_size

        if not examples.is_ragged:
            size = rows(self._activation, inputs_per_row(self._first[0]))
            return list(torch.split(torch.arange(len(examples)), size))
        lengths, order = examples.sizes.sum(dim=1).sort(descending=True, stable=True)
        batches, start = [], 0
        while start < len(order):
            length = int(lengths[start])
            batches.append(order[start : start + rows(1 + self._activation * length // self._trial_length, length)])
            start += len(batches[-1])
        return batches

    def _probe(self, examples: Examples, given: Module | None) -> None:
        order = torch.randperm(len(examples), generator=(self._stream / "examples").generator())
        trial = examples.take(order[torch.arange(_COARSE_ROWS) % len(order)])

        # The twin sees another example, so whatever a first call fits to its input differs between the two.
        rows = examples.capped(3)
        with Watch(given) as on_twin, suppress(ValueError, TypeError):  # the next run says what is wrong
            if output_shape(self._twin, trial.take(slice(-1, None)).load(self.device)[0]).numel() > self._budget // 3:
                rows = examples.capped(2)
        x: Inputs = trial.take(slice(rows)).load(self.device)[0]
        first = select_rows(x, [0])
        outputs, on_batch = self._watched(x, first, given)
        refuse_outside_weights(on_twin, on_batch)
        self.output_shape, takes_batches = outputs.shape[1:], len(outputs) > 1

        # Sizes that both runs have are those of weights.
        sizes = (on_batch.sizes - on_twin.sizes) | {sum(part.numel() for part in parts_of(x))}
        self._activation = max(1, max(sizes) // rows, self.output_shape.numel())
        self._trial_length = max(1, int(trial.sizes[:rows].sum(dim=1).max())) if examples.is_ragged else 1

        generators = host_generators()
        self._first = first, self._alone(first)
        # A rare draw for a whole batch, as of a layer to skip, can escape the trials. Alone, each example has its own.
        draws = host_generators() != generators
        is_quantised = on_batch.is_quantised or has_packed_weights(self._running)
        is_coarse = is_quantised or on_batch.is_half or outputs.dtype in Watch.HALF or _has_half_weights(self._running)
        self._tolerance = {"tolerance": _COARSE_TOLERANCE} if is_coarse else {}
        self._pads_outputs = False
        if takes_batches:
            more = min(examples.capped(_COARSE_ROWS), self._budget // self._activation)
            if is_coarse and more > rows:  # more rows give a surer scale of the outputs
                x = trial.take(slice(more)).load(self.device)[0]
                outputs = batch_outputs(self._running, x)
            self._require_independent(x, outputs, is_coarse, is_quantised)
        del outputs
        if takes_batches and not is_coarse and not draws:
            self._pads_outputs = check_padding(self._outputs, examples, self.device)
        else:
            dtype = next((part.dtype for part in parts_of(x) if part.is_floating_point()), None)
            self._caller = OneAtATime(self._running, dtype, examples.is_ragged)
        self._keeps_class = rows == 1 and not is_coarse and not examples.is_collated

    def _watched(self, x: Inputs, first: Inputs, given: Module | None) -> tuple[Tensor, Watch]:
        """The outputs for the batch x, or for its `first` row if the model was made, or traced, for one example."""
        try:
            with Watch(given) as watch:
                return batch_outputs(self._running, x), watch
        except ValueError as error:
            if error.__cause__ is None or not self._runs(first):
                raise
        with Watch(given) as watch:
            return batch_outputs(self._running, first), watch

    def _require_independent(self, x: Inputs, outputs: Tensor, is_coarse: bool, is_quantised: bool) -> None:
        # The batch of a coarse model has more rows than the first, and so may be padded further.
        first = self._alone(select_rows(x, [0])) if is_coarse else self._first[1]
        pairs = [(outputs[0], first), (outputs[-1], self._alone(select_rows(x, [len(outputs) - 1])))]
        # A NaN spreads through any dependence, even a weak one. It would also spoil the scale of a quantiser.
        if not is_quantised and any(part.is_floating_point() for part in parts_of(x)):
            among_nans = select_rows(x, [0] * min(3, len(outputs)))
            for part in filter(torch.is_floating_point, parts_of(among_nans)):
                part[::2] = torch.nan
            with suppress(*_FAILURES):  # a model may reject NaNs
                pairs.append((run_model(self._running, among_nans)[1], first))
        if not all(equal_up_to_rounding(in_batch, alone, outputs, **self._tolerance) for in_batch, alone in pairs):
            raise Refused(BATCH_DEPENDENCE)

    def _runs(self, x: Inputs) -> bool:
        with suppress(Refused):
            self._alone(x)
            return True
        return False

    def _alone(self, x: Inputs) -> Tensor:
        try:
            outputs: Tensor = run_model(self._running, clone_inputs(x))
        except (*_FAILURES, TypeError, KeyError, AttributeError) as error:
            raise Refused(f"{BATCH_DEPENDENCE} It fails on a batch of one: {error}") from error
        return outputs

    def _require_same_state(self) -> None:
        """An attribute may be computed from the weights at each call, as a pruned weight is, but not from the data."""
        _refuse_changes(self._changed_tensors())
        _refuse_changes([name for name in module_differences(self._running, self._twin) if name not in self._unlike])

    def _changed_tensors(self) -> list[str]:
        now, before = tensors_of(self._running), tensors_of(self._model)
        return [name for name in now | before if not _is_same(now.get(name), before.get(name))]


def _refuse_changes(names: list[str]) -> None:
    if names:
        raise Refused(
            f"Running the model in eval mode changes {', '.join(names[:8])}, so one example could affect the "
            "outputs for the next. Keep forward() free of side effects in eval mode; a model that is being "
            "calibrated for quantisation must be converted, or have its observers disabled."
        )


def _has_half_weights(model: Module) -> bool:
    return any(tensor.dtype in Watch.HALF for tensor in model.parameters())


def _is_same(a: Tensor | None, b: Tensor | None) -> bool:
    return a is not None and b is not None and (is_packed(a) or have_same_bits(a, b))
