"""The stand-in device enforces each rule that it claims, and lets the lawful form of the same call pass."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from stand_in import MOST_CHANNELS, StandIn
from torch.nn import GRU, BatchNorm2d, Linear


@pytest.fixture(params=["cuda", "mps"])
def gpu(request):
    with StandIn(request.param) as machine:
        yield machine


def test_the_machine_is_there_only_within_the_block():
    before = torch.cuda.is_available(), torch.backends.mps.is_available(), torch.Generator
    with StandIn("cuda"):
        assert (torch.cuda.is_available(), torch.backends.mps.is_available()) == (True, False)
        with pytest.raises(RuntimeError, match="no device mps"):
            torch.ones(1).to("mps")
    assert (torch.cuda.is_available(), torch.backends.mps.is_available(), torch.Generator) == before


def test_results_views_copies_and_gradients_stay_on_the_device(gpu):
    layer, x = Linear(3, 2), torch.randn(4, 3)
    expected, moved = layer(x), copy.deepcopy(layer).to(gpu.kind)
    outputs = moved(x.to(gpu.kind))
    outputs.sum().backward()
    mapped = torch.vmap(lambda row: row * row.new_ones(2))(outputs)
    derived = [outputs, outputs.T[0], moved.weight.grad, copy.deepcopy(moved).bias, torch.zeros_like(outputs), mapped]
    assert {part.device for part in derived} == {gpu.device}
    assert (x.device.type, layer.weight.device.type, outputs.cpu().device.type) == ("cpu",) * 3
    assert torch.equal(outputs.cpu(), expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda there, here: there + here,
        lambda there, here: here.add_(there),
        lambda there, here: here[0].add_(there[0]),
        lambda there, here: torch.stack([there[0], here[0]]),
        lambda there, here: F.linear(there, here),
        lambda there, here: here[there.long()],
        lambda there, here: there.index_select(0, here.long()),
        lambda there, here: there.__setitem__(here.long(), here),
        lambda there, here: torch.equal(there, here),
    ],
)
def test_no_call_mixes_devices(gpu, call):
    with pytest.raises(RuntimeError, match="same device"):
        call(torch.ones(2, device=gpu.kind), torch.ones(2))
    call(*torch.ones(2, 2, device=gpu.kind))


def test_single_numbers_indices_and_copies_may_come_from_the_cpu(gpu):
    there, here = torch.arange(3.0, device=gpu.kind), torch.zeros(3)
    assert (torch.tensor(2.0) * there[torch.tensor([2])]).device == gpu.device
    here[1:] = there[1:]
    assert (here.tolist(), here.device.type) == ([0, 1, 2], "cpu")


def test_two_gpus_do_not_mix_and_one_is_current():
    with StandIn("cuda", count=2):
        first = torch.ones(2).cuda()
        torch.cuda.set_device(1)
        with pytest.raises(RuntimeError, match="cuda:0 and cuda:1"):
            first + torch.ones(2, device="cuda")


def test_a_generator_is_on_the_device_of_its_draw(gpu):
    here, there = torch.Generator().manual_seed(0), torch.Generator(gpu.kind).manual_seed(0)
    for generator, device in (here, gpu.kind), (there, "cpu"):
        with pytest.raises(RuntimeError, match="for generator"):
            torch.randn(2, generator=generator, device=device)
        with pytest.raises(RuntimeError, match="for generator"):
            torch.zeros(2, device=device).normal_(generator=generator)
    assert torch.equal(torch.randn(2, generator=there, device=gpu.kind).cpu(), torch.randn(2, generator=here))


@pytest.mark.parametrize("convert", [lambda x: x.numpy(), np.asarray])
def test_only_a_tensor_on_the_cpu_becomes_an_array(gpu, convert):
    x = torch.ones(2, device=gpu.kind)
    with pytest.raises(TypeError, match="to numpy"):
        convert(x)
    assert convert(x.cpu()).tolist() == [1, 1]


def test_new_memory_is_poisoned_and_reads_are_counted(gpu):
    x = torch.empty(3, device=gpu.kind)
    assert gpu.waits == 0
    assert x.isnan().all()
    assert len(x.tolist()) == len(x.cpu())
    assert gpu.waits == 3


def test_only_the_autocast_of_the_device_applies(gpu):
    x = torch.ones(2, 2, device=gpu.kind)
    for kind, expected in (gpu.kind, torch.float16), ("cpu", torch.float32):
        with torch.autocast(kind, torch.float16):
            assert (x @ x).dtype == expected


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.double(),
        lambda x: x.to("cpu", torch.float64),
        lambda x: x.cpu().double().to(x.device),
        lambda x: x[0].mul(torch.tensor(1.0, dtype=torch.float64)),
        lambda x: torch.zeros(2, dtype=torch.float64, device=x.device),
        lambda x: torch.zeros(2, dtype=torch.float64).copy_(x),
        lambda x: torch.ones(2, dtype=torch.float64, requires_grad=True).to(x).sum().backward(),
    ],
)
def test_mps_alone_has_no_float64(call):
    with StandIn("cuda"):
        call(torch.ones(2, device="cuda"))
    with StandIn("mps"), pytest.raises(TypeError, match="float64"):
        call(torch.ones(2, device="mps"))


def test_a_copy_from_mps_into_float64_may_write_nothing():
    with StandIn("mps", silent=True):
        x, target = torch.ones(2, device="mps"), torch.zeros(2, dtype=torch.float64)
        target.copy_(x)
        target[:1] = x[:1]
        assert target.tolist() == [0, 0]
        assert x.to("cpu", torch.float64).isnan().all()
        assert x.cpu().double().tolist() == [1, 1]


def test_batch_norm_on_mps_has_no_backward_pass_in_channels_last():
    def train(device, layout):
        x = torch.randn(2, 3, 4, 4, device=device).to(memory_format=layout)
        BatchNorm2d(3).to(device)(x).sum().backward()

    with StandIn("cuda"):
        train("cuda", torch.channels_last)
    with StandIn("mps"):
        train("mps", torch.contiguous_format)
        train("cpu", torch.channels_last)
        with pytest.raises(RuntimeError, match="BatchNorm"):
            train("mps", torch.channels_last)


def test_a_convolution_on_mps_has_a_limit_on_its_channels():
    with StandIn("mps"):
        x, kernels = torch.ones(1, 1, 1, device="mps"), torch.ones(MOST_CHANNELS + 2, 1, 1, device="mps")
        assert F.conv1d(x, kernels[2:]).shape == (1, MOST_CHANNELS, 1)
        with pytest.raises(NotImplementedError, match="65536"):
            F.conv1d(x, kernels)
        with pytest.raises(NotImplementedError, match="65536"):
            torch.vmap(F.conv1d)(x.expand(2, 1, 1, 1), kernels.view(2, -1, 1, 1))


def test_cuda_rounds_to_tf32_where_the_settings_allow_it(torch_settings):
    fine = 1 + 2**-12
    with StandIn("cuda"):
        x, one = torch.full((2, 1), fine, device="cuda"), torch.ones(1, 1, device="cuda")
        assert F.conv1d(x[None, :1], one[None]).item() == 1  # torch allows that by default
        assert F.linear(x, one)[0].item() == fine
        torch.set_float32_matmul_precision("high")
        assert F.linear(x, one)[0].item() == 1
        assert F.linear(x[:1], one).item() == fine


def test_cudnn_has_no_backward_pass_for_a_recurrent_layer_in_eval_mode():
    with StandIn("cuda"):
        layer, x = GRU(2, 2).cuda(), torch.ones(3, 1, 2, device="cuda")
        layer(x)[0].sum().backward()
        with pytest.raises(RuntimeError, match="RNN backward"):
            layer.eval()(x)[0].sum().backward()
