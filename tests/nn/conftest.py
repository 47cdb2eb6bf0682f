import pytest
import torch


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """These networks are tiny, and threads only wait for each other when tests run side by side."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture
def torch_settings():
    """For a test that changes torch's settings of precision. Afterwards they read as they do by default."""
    yield
    backends = torch.backends
    backends.cudnn.deterministic = backends.cudnn.benchmark = False
    torch.set_float32_matmul_precision("highest")
    if hasattr(backends, "fp32_precision"):
        for owner in backends, backends.cudnn, backends.cuda.matmul, backends.mkldnn.matmul, backends.mkldnn.conv:
            owner.fp32_precision = "none"
        if {backends.cudnn.conv.fp32_precision, backends.cudnn.rnn.fp32_precision} == {"tf32"}:
            return  # setting the older flag would stop them from inheriting
    backends.cudnn.allow_tf32 = True
