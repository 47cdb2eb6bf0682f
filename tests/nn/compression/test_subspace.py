"""The decoder is a file format: it is compared with its specification, and with files that it once wrote."""

import hashlib
import math
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import Conv2d, Linear, Module, ReLU, Sequential

from genbounds import catalog, nn
from genbounds.nn.compression.descent import _SubspaceNetwork
from genbounds.nn.compression.message import Message
from genbounds.nn.compression.subspace import Decoder

DATA = Path(__file__).parents[2] / "data"
MESSAGE = Message((2, 0, -1, 5, 1, -3, 0), step=-3, offsets=(0, 4, -1, 0))


def decoder_of(model, seed=5):
    return Decoder(model, tuple(dict(model.named_parameters())), seed)


def by_the_specification(model, seed, message):
    """Each weight in Python's own arithmetic, before it is rounded to its type."""
    tensors, d = sorted(model.named_parameters()), len(message.coordinates)
    size = sum(tensor.numel() for _, tensor in tensors)
    runs = math.ceil(size / d)
    data = hashlib.shake_256(b"genbounds subspace %d %d" % (seed, d)).digest(4 * runs + size)
    signs, weights = int.from_bytes(data[4 * runs :], "little"), []
    for (_, tensor), offset in zip(tensors, message.offsets or [0] * len(tensors), strict=True):
        k = message.step + offset - math.floor(math.log2(tensor[0].numel() if tensor.ndim > 1 else 16))
        for start in tensor.flatten().tolist():
            i = len(weights)
            shift = int.from_bytes(data[4 * (i // d) :][:4], "little")
            move = 2.0 ** (k // 2) * (1.5 if k % 2 else 1) * message.coordinates[(i + shift) % d]
            weights.append(start + (-move if signs >> i & 1 else move))
    return torch.tensor(weights, dtype=torch.float64)


def end_to_end(model):
    return torch.cat([tensor.detach().flatten() for _, tensor in sorted(model.named_parameters())])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_the_decoder_follows_its_specification_to_the_last_bit(dtype, layout):
    model = Sequential(Conv2d(2, 3, 2), Linear(3, 2)).to(dtype).to(memory_format=layout)
    before = end_to_end(model)
    decoded = decoder_of(model).network(MESSAGE.bits())
    assert torch.equal(end_to_end(decoded), by_the_specification(model, 5, MESSAGE).to(dtype))
    assert torch.equal(end_to_end(model), before)


def test_training_sees_the_network_that_is_decoded():
    model, x = Sequential(Linear(5, 3), ReLU(), Linear(3, 2)), torch.randn(20, 5)
    exponents = MESSAGE.step + torch.tensor(MESSAGE.offsets).float()
    seen = _SubspaceNetwork(decoder_of(model), 7)(torch.tensor(MESSAGE.coordinates).float(), exponents, x)
    torch.testing.assert_close(seen, decoder_of(model).network(MESSAGE.bits())(x))


def test_a_tied_weight_moves_once_and_stays_tied():
    model = Sequential(Linear(4, 4, bias=False), Linear(4, 4, bias=False))
    model[1].weight = model[0].weight
    message = Message(MESSAGE.coordinates)
    decoded = decoder_of(model).network(message.bits())
    assert decoded[1].weight is decoded[0].weight
    assert torch.equal(end_to_end(decoded), by_the_specification(model, 5, message).float())


def test_the_projection_is_balanced_and_takes_memory_in_proportion_to_the_weights():
    tracemalloc.start()
    places, signs = decoder_of(Linear(1000, 500, bias=False)).projection(5000)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 24 * 500_000  # a matrix would take 20,000 bytes a weight
    assert set(np.bincount(places)) == {100}
    assert set(signs) == {-1, 1}
    assert abs(signs.mean()) < 0.01


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (Message((1,) * 7), "more than these 6 trained weights"),
        (Message((1,), offsets=(1, 2, 3)), "for 3 trained tensors, and the model has 2"),
        (Message((1,), step=5000), "no weight can hold"),
    ],
)
def test_a_message_for_another_model_is_refused(message, reason):
    with pytest.raises(ValueError, match=reason):
        decoder_of(Linear(2, 2)).network(message.bits())


def stored_model() -> Module:
    return Sequential(Linear(4, 6), ReLU(), Linear(6, 2))


def test_the_stored_sample_decodes_to_the_weights_that_were_certified():
    certificate = catalog.load(DATA / "certificate_v2_compression.json")
    weights = nn.Weights.load(DATA / "weights_v3.safetensors", stored_model())
    decoded = end_to_end(weights.network).numpy().astype("<f4")
    assert hashlib.sha256(decoded.tobytes()).hexdigest()[:16] == "25355f20af8533c8"
    x = torch.cartesian_prod(*[torch.tensor([-1.5, -0.5, 0.5, 1.5])] * 4)
    again = nn.remeasure(certificate, weights, (x, (x[:, 0] > 0).long()), progress=False)
    assert (again.train_loss, again.value) == pytest.approx((certificate.train_loss, certificate.value))
