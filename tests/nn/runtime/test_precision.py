"""The guard gives float32 in full under each of torch's ways to allow less, and leaves every setting as it was."""

from itertools import product

import pytest
import torch
from stand_in import StandIn

from genbounds.nn.runtime.precision import full_float32, without_cudnn

BACKENDS = torch.backends
HAS_FP32_PRECISION = hasattr(BACKENDS, "fp32_precision")
ABOVE = [("generic", "all"), ("cuda", "all"), ("mkldnn", "all")]
OPERATIONS = list(product(("cuda", "mkldnn"), ("matmul", "conv", "rnn")))

OLDER = {
    "defaults": "",
    "high": "torch.set_float32_matmul_precision('high')",
    "medium": "torch.set_float32_matmul_precision('medium')",
    "allow_tf32": "cuda.matmul.allow_tf32 = True",
    "no tf32 in cudnn": "cudnn.allow_tf32 = False",
}
NEWER = {
    "all ieee": "torch.backends.fp32_precision = 'ieee'",
    "all tf32": "torch.backends.fp32_precision = 'tf32'",
    "all bf16": "torch.backends.fp32_precision = 'bf16'",
    "a back end": "cudnn.fp32_precision = 'tf32'",
    "products": "cuda.matmul.fp32_precision = 'tf32'; mkldnn.matmul.fp32_precision = 'bf16'",
    "convolutions": "cudnn.conv.fp32_precision = 'tf32'; mkldnn.conv.fp32_precision = 'bf16'",
    "both ways": "torch.set_float32_matmul_precision('high'); torch.backends.fp32_precision = 'bf16'",
}
SETTINGS = OLDER | (NEWER if HAS_FP32_PRECISION else {})


@pytest.fixture(params=SETTINGS)
def setting(request, torch_settings):
    BACKENDS.cudnn.deterministic = BACKENDS.cudnn.benchmark = True
    exec(SETTINGS[request.param], {"torch": torch} | {x: getattr(BACKENDS, x) for x in ("cuda", "cudnn", "mkldnn")})
    return request.param


def older_flags():
    def attempt(read):
        try:
            return read()
        except RuntimeError:
            return "torch refuses to say"

    return {
        "matmul": attempt(torch.get_float32_matmul_precision),
        "cublas": attempt(lambda: BACKENDS.cuda.matmul.allow_tf32),
        "cudnn": attempt(lambda: BACKENDS.cudnn.allow_tf32),
        "others": (BACKENDS.cudnn.enabled, BACKENDS.cudnn.deterministic, BACKENDS.cudnn.benchmark),
    }


def state():
    """Every setting, and what each operation would inherit from a later change above it."""
    if not HAS_FP32_PRECISION:
        return older_flags()
    read, write = torch._C._get_fp32_precision_getter, torch._C._set_fp32_precision_setter
    own, later = [], []
    for key in ABOVE:
        own.append(read(*key))
        write(*key, "none")
    for precision in "none", "ieee", "tf32":
        write("generic", "all", precision)
        later.append([read(*key) for key in OPERATIONS])
    for key, precision in zip(ABOVE, own, strict=True):
        write(*key, precision)
    return older_flags(), own, later


@pytest.mark.parametrize("kind", ["cpu", "cuda", "mps"])
def test_every_setting_is_put_back_even_after_an_error(setting, kind):
    before = state()
    for guard in full_float32(torch.device(kind)), without_cudnn():
        with pytest.raises(KeyError), guard, full_float32(torch.device(kind)):
            raise KeyError
        assert state() == before


def test_cuda_keeps_every_bit_and_stays_deterministic(setting):
    fine = 1 + 2**-12
    with StandIn("cuda") as gpu, torch.autocast("cuda"), full_float32(gpu.device):
        x, one = torch.full((2, 1), fine, device="cuda"), torch.ones(1, 1, device="cuda")
        assert (x @ one)[0].item() == torch.conv1d(x[None, :1], one[None]).item() == fine
        assert older_flags()["others"] == (True, True, True)
        if setting in OLDER:
            assert older_flags()["cublas"] is False


def test_the_cpu_keeps_every_bit(setting):
    x = torch.full((64, 64), 1 + 2**-12)
    with torch.autocast("cpu"), full_float32(x.device):
        assert torch.equal(x @ torch.eye(64), x)
        # Only some processors act on these settings.
        if HAS_FP32_PRECISION:
            used = {getattr(BACKENDS.mkldnn, name).fp32_precision for name in ("matmul", "conv", "rnn")}
            assert used <= {"none", "ieee"}
        else:
            assert torch.get_float32_matmul_precision() == "highest"


def test_switching_cudnn_off_touches_nothing_else(setting):
    before = older_flags()
    with without_cudnn():
        assert older_flags() == before | {"others": (False, True, True)}
