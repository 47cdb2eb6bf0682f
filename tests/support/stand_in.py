"""A stand-in for a CUDA or an MPS device, with real values.

    with StandIn("mps") as gpu:
        certificate = nn.certify(model, data, device="mps")

Within the block, torch reports such a device, so the code under test takes its real branches. A tensor on it is a CPU
tensor whose storage bears a label. Every torch call is checked against the rules below, and then runs on the CPU with
the CPU's random numbers, so a result can be compared with the CPU's own.

    Both   No call mixes devices, but for a single number on the CPU, and indices. A generator is on the device of
           its draw. No tensor becomes a numpy array. New memory holds NaNs. Only the device's own autocast applies.
    CUDA   Products and convolutions round to TF32 where torch's settings allow it. A recurrent layer in eval mode has
           no backward pass under cuDNN.
    MPS    There is no float64. A copy into float64 on the CPU raises, as in torch 2.13, or with `silent=True` writes
           nothing, as in 2.14 (pytorch issue 197715). BatchNorm has no backward pass for an input that is not
           contiguous (issue 175189). A convolution has at most 65,536 channels, as before macOS 15.1.

It knows nothing of real kernels, their speed or their use of memory. It checks no placement within a backward pass. The
memory that it reports is by default so small that batches are those of the CPU, and so get the same random numbers.
"""

import re
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor
from torch._C import _functorch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
CPU = torch.device("cpu")
_GENERATOR = torch.Generator
MOST_CHANNELS = 65_536
NO_FLOAT64 = "Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64"

# Calls that ask about a tensor, and neither read nor make values.
_QUESTIONS = {"shape", "size", "dim", "ndim", "numel", "__len__", "dtype", "layout", "requires_grad", "is_leaf"}
_QUESTIONS |= {"is_floating_point", "is_complex", "is_sparse", "stride", "is_contiguous", "_parse_to", "__hash__"}
_QUESTIONS |= {"_has_compatible_shallow_copy_type", "untyped_storage", "result_type", "is_same_size", "grad_fn"}
_PLACED_BY_THE_FIRST = {"tensor_split", "_pack_padded_sequence", "expand_as", "view_as", "reshape_as", "backward"}
_READS = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "equal", "allclose", "nonzero", "unique"}
_RECURRENT = {"lstm", "gru", "rnn_tanh", "rnn_relu"}
_USES_PRODUCTS = re.compile(r"linear|conv(?!ert)|matmul|mm_?$|einsum|attention|lstm|gru|rnn_")
_PRODUCTS = {aten.mm.default, aten.addmm.default, aten.bmm.default, aten.baddbmm.default}


class StandIn(TorchFunctionMode):
    """A machine with `count` devices of one kind. `calls` counts the work on them, and `waits` the reads from them.

    `blocking_copies` counts the copies to them that are not queued, at which the host waits too.
    """

    def __init__(self, kind, *, count=1, silent=False, memory=2**28):
        super().__init__()
        self.kind, self.count, self.silent, self.memory = kind, count, silent, memory
        self.current = self.calls = self.waits = self.blocking_copies = 0

    @property
    def device(self):
        return torch.device(self.kind, self.current)

    def __enter__(self):
        self._patches = ExitStack()
        for owner, replacements in self._machine().items():
            self._patches.enter_context(patch.multiple(owner, **replacements))
        return super().__enter__()

    def __exit__(self, *error):
        super().__exit__(*error)
        self._patches.close()

    def _machine(self):
        """What torch says of the machine, outside any call on a tensor."""
        mode, is_cuda = self, self.kind == "cuda"

        class IsGenerator(type(_GENERATOR)):
            def __instancecheck__(cls, instance):
                return isinstance(instance, _GENERATOR)

            def __call__(cls, device=CPU):
                place = mode._named(device)
                return _GENERATOR() if place == CPU else _DeviceGenerator.on(place)

        def set_device(device):
            self.current = self._named(device).index

        own_global = _GENERATOR()  # it can be seeded and restored, but draws come from the CPU's
        cuda = {
            "is_available": lambda: is_cuda,
            "device_count": lambda: self.count if is_cuda else 0,
            "current_device": lambda: self.current,
            "set_device": set_device,
            "init": lambda: None,
            "synchronize": lambda device=None: None,
            "is_current_stream_capturing": lambda: False,
            "is_bf16_supported": lambda *_, **__: True,
            "get_device_name": lambda device=None: "stand-in",
            "get_device_properties": lambda device=None: SimpleNamespace(total_memory=self.memory),
            "get_device_capability": lambda device=None: (8, 0),
            "get_rng_state": lambda device=None: own_global.get_state(),
            "default_generators": [_DeviceGenerator.on(torch.device("cuda", i)) for i in range(self.count)],
        }
        mps = {
            "get_rng_state": own_global.get_state,
            "set_rng_state": own_global.set_state,
            "manual_seed": own_global.manual_seed,
            "recommended_max_memory": lambda: self.memory,
            "synchronize": lambda: None,
        }
        return {
            torch: {"Generator": IsGenerator("Generator", (_GENERATOR,), {})},
            torch.cuda: cuda,
            torch.mps: mps,
            torch.backends.mps: {"is_available": lambda: not is_cuda},
            torch.backends.cudnn: {"is_acceptable": lambda tensor: False},  # or a recurrent layer repacks its weights
        }

    def _named(self, device):
        """The device that a name stands for now, which this machine must have."""
        device = torch.device(self.kind, device) if isinstance(device, int) else torch.device(device)
        if device.type in ("cpu", "meta"):
            return torch.device(device.type)
        if device.type != self.kind or (device.index or 0) >= self.count:
            raise RuntimeError(f"this machine has no device {device}")
        return self.device if device.index is None else device

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        if name == "__get__":
            name = getattr(func.__self__, "__name__", "")
        if name in _QUESTIONS or name == "__set__" or func is torch.device:
            return func(*args, **kwargs)
        if name == "device":
            return place_of(args[0])
        if name in ("is_cpu", "is_cuda", "is_mps"):
            return name == f"is_{place_of(args[0]).type}"
        if name in ("to", "cpu", "cuda", "type_as"):
            moved = self._moved(args[0], *self._destination(name, args, kwargs))
            is_upload = place_of(args[0]) == CPU and place_of(moved).type == self.kind
            self.blocking_copies += is_upload and not kwargs.get("non_blocking")
            return moved
        if name in ("as_tensor", "asarray") and isinstance(args[0], Tensor):
            return self._moved(args[0], *self._destination("to", args, kwargs))
        if name == "pin_memory":
            return args[0].clone()
        if name in ("copy_", "__setitem__") and self._is_unwritten(name, args):
            return args[0] if name == "copy_" else None

        tensors = _tensors((args, kwargs))
        place = self._place_of_call(name, args, kwargs, tensors)
        generator = kwargs.get("generator")
        if generator is not None and generator.device.type != place.type:
            raise RuntimeError(f"Expected a '{place.type}' device type for generator but found '{generator.device}'")
        if name == "backward" or func is torch.autograd.grad:
            return self._differentiate(func, args, kwargs)
        if place.type != self.kind:
            return func(*args, **kwargs)
        return self._on_device(place, name, func, args, kwargs, tensors)

    def _differentiate(self, func, args, kwargs):
        with _Kernels(CPU) if self.kind == "mps" else nullcontext():
            gradients = func(*args, **kwargs)
        for gradient, owner in zip(gradients or (), _tensors(args[1:2]), strict=False):
            if gradient is not None:
                _label(gradient, place_of(owner))
        return gradients

    def _destination(self, name, args, kwargs):
        """The device, the type, the memory format and whether a copy is wanted."""
        x, layout = args[0], kwargs.get("memory_format")
        if name == "type_as":
            return place_of(args[1]), args[1].dtype, None, False
        if name != "to":
            index = args[1] if len(args) > 1 else kwargs.get("device")
            return self._named(name if index is None else index), x.dtype, layout, False
        device, dtype = kwargs.get("device"), kwargs.get("dtype")
        for argument in args[1:]:
            if isinstance(argument, Tensor):
                device, dtype = place_of(argument), argument.dtype
            elif isinstance(argument, torch.dtype):
                dtype = argument
            elif argument is not None and not isinstance(argument, bool):
                device = argument
        place = place_of(x) if device is None else self._named(device)
        return place, dtype or x.dtype, layout, kwargs.get("copy", False)

    def _moved(self, x, place, dtype, layout, copy):
        source = place_of(x)
        options = {} if layout is None else {"memory_format": layout}
        moved = x.to("meta" if place.type == "meta" else x.device, dtype, copy=copy or place != source, **options)
        self.waits += place == CPU != source
        if place == CPU and self._loses_copy(source, dtype):
            return _poisoned(moved)
        if source == CPU and moved.requires_grad and x.dtype == torch.float64 and place.type == "mps":
            moved.register_hook(_raising(TypeError(NO_FLOAT64)))  # its gradient would be such a copy
        return self._labelled(moved, place)

    def _is_unwritten(self, name, args):
        """Whether this assignment to a tensor is one that MPS drops."""
        target, value = args[0], args[1 if name == "copy_" else 2]
        if not isinstance(value, Tensor) or place_of(target) != CPU or place_of(value) == CPU:
            return False
        self.waits += 1
        return self._loses_copy(place_of(value), target.dtype)

    def _loses_copy(self, source, dtype):
        """Whether a copy from `source` to a CPU tensor of this type writes nothing."""
        is_lost = source.type == "mps" and dtype == torch.float64
        if is_lost and not self.silent:
            raise TypeError(NO_FLOAT64)
        return is_lost

    def _place_of_call(self, name, args, kwargs, tensors):
        """Where the call runs, once its arguments are found to be in one place."""
        if kwargs.get("device") is not None:
            place = self._named(kwargs["device"])
            kwargs["device"] = CPU if place.type == self.kind else place
            return place
        if not tensors or (name == "tensor" and not isinstance(args[0], Tensor)):
            return CPU
        first = place_of(tensors[0])
        if name in _PLACED_BY_THE_FIRST or name in ("copy_", "grad"):
            return first
        if name in ("__getitem__", "__setitem__"):
            indices = [index for index in _tensors(args[1]) if index.ndim]
            if any(place_of(index) not in (CPU, first) for index in indices):
                raise RuntimeError("indices should be either on cpu or on the same device as the indexed tensor")
            self.blocking_copies += first != CPU and any(place_of(index) == CPU for index in indices)
            # An assignment to a slice is a copy, which may cross devices. One to listed positions may not.
            tensors = tensors[:1] + (_tensors(args[2:]) if indices else [])
        places = {place for x in tensors if (place := place_of(x)) != CPU or x.ndim} or {CPU}
        is_written = (name.endswith("_") and not name.endswith("__")) or name in ("__iadd__", "__isub__", "__imul__")
        if is_written or name in ("stack", "cat"):  # these take no single number from the CPU
            places |= {first} if is_written else set(map(place_of, tensors))
        if len(places) > 1 and not name.startswith(("_foreach", "_fused")):
            found = " and ".join(sorted(map(str, places)))
            raise RuntimeError(f"Expected all tensors to be on the same device, but {name} found {found}")
        return first if len(places) > 1 else places.pop()

    def _on_device(self, place, name, func, args, kwargs, tensors):
        if name in ("numpy", "__array__"):
            raise TypeError(f"can't convert {place} device type tensor to numpy. Use Tensor.cpu() first")
        self.calls += 1
        self.waits += name in _READS
        if name == "as_tensor":
            func = torch.tensor  # memory on a device is shared with no array
        if _USES_PRODUCTS.search(name):
            is_cast, dtype = torch.is_autocast_enabled(self.kind), torch.get_autocast_dtype(self.kind)
            with torch.autocast("cpu", dtype, enabled=is_cast), _Kernels(place):
                results = func(*args, **kwargs)
        else:
            results = func(*args, **kwargs)

        on_host = [_storage(x) for x in tensors if place_of(x) == CPU]
        for result in _tensors(results):
            if not any(_storage(result) is storage for storage in on_host):
                self._labelled(_poisoned(result) if "empty" in name else result, place)
        if name in _RECURRENT and self.kind == "cuda" and torch.backends.cudnn.enabled:
            is_training = [flag for flag in args if isinstance(flag, bool)][1]
            if results[0].requires_grad and not is_training:
                results[0].register_hook(_raising(RuntimeError("cudnn RNN backward can only be called in training")))
        return results

    def _labelled(self, x, place):
        if place.type == "mps" and x.dtype == torch.float64:
            raise TypeError(NO_FLOAT64)
        _label(x, place)
        return x


class _Kernels(TorchDispatchMode):
    """The rules of single kernels, which a torch function may reach by any way."""

    def __init__(self, place):
        super().__init__()
        self.place = place

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func is aten.native_batch_norm_backward.default:
            x = args[1]
            if place_of(x).type == "mps" and x.ndim > 2 and not x.is_contiguous():
                raise RuntimeError("BatchNorm's backward pass on MPS is broken for an input that is not contiguous")
        elif func is aten.convolution.default and self.place.type == "mps":
            result = func(*args)
            if result.shape[1] > MOST_CHANNELS:
                raise NotImplementedError(f"Output channels > {MOST_CHANNELS} not supported at the MPS device")
            return result
        elif func is aten.convolution.default and self.place.type == "cuda" and allows_tf32("conv"):
            args = (in_tf32(args[0]), in_tf32(args[1]), *args[2:])
        elif func in _PRODUCTS and self.place.type == "cuda" and allows_tf32("matmul"):
            *added, left, right = args
            if left.shape[-2] > 1:  # cuBLAS multiplies a single row in full precision
                args = (*added, in_tf32(left), in_tf32(right))
        return func(*args, **(kwargs or {}))


class _DeviceGenerator(_GENERATOR):
    device = None

    @classmethod
    def on(cls, device):
        generator = cls()
        generator.device = device
        return generator


def place_of(x):
    """The device that a tensor stands on."""
    with torch._C.DisableTorchFunction():
        return getattr(_storage(x), "stands_on", None) or x.device


def allows_tf32(operation):
    """Whether torch's settings let CUDA round the operands of "matmul" or "conv"."""
    if hasattr(torch.backends, "fp32_precision"):
        return torch._C._get_fp32_precision_getter("cuda", operation) == "tf32"
    return (torch.backends.cudnn if operation == "conv" else torch.backends.cuda.matmul).allow_tf32


def in_tf32(x):
    """Rounded to the nearest number with ten bits after the point, in place of float32's 23."""
    if x.dtype != torch.float32:
        return x
    rounded = ((x.contiguous().view(torch.int32) + 2**12) >> 13 << 13).view(torch.float32)
    return torch.empty_like(x).copy_(torch.where(x.isfinite(), rounded, x))


def _storage(x):
    """The memory of a tensor, which its views share."""
    while _functorch.is_batchedtensor(x):
        x = _functorch.get_unwrapped(x)
    return (x._values() if x.is_sparse else x).untyped_storage()


def _label(x, place):
    if place.type in ("cuda", "mps"):
        _storage(x).stands_on = place


def _poisoned(x):
    """Memory that nothing has written. A NaN spreads, where zeros could pass for losses."""
    if x.is_floating_point():
        x.detach().fill_(torch.nan)
    return x


def _tensors(value):
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list | tuple):
        return []
    return [x for part in value if type(part) not in (int, float, bool) for x in _tensors(part)]


def _raising(error):
    def hook(gradient):
        raise error

    return hook
