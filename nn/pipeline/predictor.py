"""The randomised predictor that a certificate is about."""

from collections.abc import Mapping

import torch
from torch import Tensor

from ..data.inputs import Layout, TensorOrArray, as_inputs, map_inputs, parts_of, select_rows
from ..estimation.one_at_a_time import row_by_row
from ..laws.gaussian import Gaussian, private_copy
from ..runtime.devices import to_device
from ..runtime.randomness import Stream
from ..sampling.sampler import Sampler


class Predictor:
    """The randomised predictor that a certificate is about. Take it from `certificate.predictor`.

    `predictor(x)` gives the network's outputs with fresh weights for each example, on the device of x. The certificate
    covers the top-scoring class of one such call. It covers neither the network at the posterior's mean nor an average
    of several calls.
    """

    def __init__(self, sampler: Sampler, prior: Gaussian, stream: Stream) -> None:
        self._sampler, self._prior = sampler, prior
        self._generator = stream.generator(sampler.device)

    @property
    def posterior(self) -> Gaussian:
        """A copy of the certified distribution."""
        return private_copy(self._sampler.q).requires_grad_(False)

    @property
    def prior(self) -> Gaussian:
        """A copy of the distribution that the certificate's KL is measured from."""
        return private_copy(self._prior).requires_grad_(False)

    def __call__(self, x: TensorOrArray | Mapping[str, TensorOrArray]) -> Tensor:
        """The outputs for a batch of inputs, each row under a fresh draw of the weights.

        If the certified examples were collated, so is `x`, to any length. Its labels and other fields are left out.
        """
        sampler = self._sampler
        layout = sampler.layout
        if sampler.is_collated:
            x, layout = _fields_in(layout, x), layout.free()
        inputs = as_inputs(x, sampler.dtype, columns=sampler.columns)
        first, *others = parts_of(inputs)
        is_batch = first.ndim > 0 and all(part.shape[:1] == first.shape[:1] for part in others)
        found = Layout.of(inputs).free() if sampler.is_collated else Layout.of(inputs)
        if not is_batch or found.shapes != layout.shapes:
            shapes = [tuple(part.shape) for part in (first, *others)]
            wanted = ", ".join(f"{key or ''} of shape {shape}".strip() for key, shape in layout.shapes)
            raise ValueError(f"x must be a batch of inputs {wanted} each, got shapes {shapes}")
        if len(first) == 0:
            return first.new_empty((0, *sampler.output_shape), dtype=sampler.dtype)
        if sampler.most_rows == 1 and sampler.layout.is_ragged and len(first) > 1:  # no trial has shown it padding
            return row_by_row(self, inputs, drops_padding=True)
        groups = torch.split(torch.arange(len(first)), min(sampler.batch_size, sampler.load_size))
        batches = (
            map_inputs(lambda part: to_device(part, sampler.device), select_rows(inputs, group)) for group in groups
        )
        return torch.cat([sampler(batch, self._generator) for batch in batches]).to(first.device)


def _fields_in(
    layout: Layout, x: TensorOrArray | Mapping[str, TensorOrArray]
) -> TensorOrArray | Mapping[str, TensorOrArray]:
    keys = [key for key, _ in layout.shapes]
    if isinstance(x, Mapping) and all(key in x for key in keys):
        return {key: part for key, part in x.items() if key in keys}
    return x
