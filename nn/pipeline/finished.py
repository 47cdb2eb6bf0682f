"""The held-out certificate of a finished model. Nothing is trained or drawn, so any module that runs will do."""

from dataclasses import replace

import torch
from torch.nn import Module

from ...catalog import Certificate
from ...catalog.planning import Plan
from ...derive import Refused
from ...numeric.arguments import integer
from ..data.examples import Batching, Examples, LabelledData, count_independent, read_examples, read_test_examples
from ..estimation.fixed_network import FixedNetwork
from ..laws.gaussian import choose_stochastic
from ..losses.base import BoundedLoss
from ..runtime.devices import choose_device
from ..runtime.packed_state import has_packed_weights
from ..runtime.processes import Shard, broadcast_weights
from ..runtime.randomness import Stream
from ..runtime.snapshots import snapshot
from ..runtime.tensor_files import digest, tensors_of
from .grouping import Grouping, split_examples
from .job import Job, TrainedModel, UserOverrides
from .kinds import held_out_plan_of, procedure_for
from .procedure import with_predictor
from .weights import Weights, grouping_of, split_of

Device = str | torch.device | None


@torch.inference_mode(False)
def certify_finished(
    model: Module,
    data: LabelledData,
    test_data: LabelledData | None,
    prior_fraction: float,
    plan: Plan,
    seed: int,
    device: Device,
    progress: bool,
    *,
    overrides: UserOverrides,
    reading: Batching,
    groups: object,
    by: object,
) -> Certificate:
    """Test the model as it is handed in. The prior's examples, if the split leaves any, are not used."""
    stream, loss, network = Stream(integer("seed", seed, minimum=0)), overrides.loss, snapshot(model)
    choose_stochastic(network, overrides.stochastic)
    place = _device_for(network, device)
    shard = Shard.current(place)
    shapes = [(name, tensor.shape) for name, tensor in tensors_of(network).items()]
    shard.require_same(model=str(shapes), seed=str(seed), plan=str((plan.name, plan.parameters)))
    broadcast_weights(network)

    fixed, examples, dtype = _tried(network, data, reading, place, stream, model, overrides.split is not None)
    examples, test = fixed.checked("data", examples, loss), None
    if test_data is not None:
        test = fixed.checked("test_data", read_test_examples(test_data, examples, dtype, reading, network), loss)
    grouping = Grouping.read(groups, by, len(examples))
    parts = split_examples(examples, prior_fraction, overrides.split, grouping.groups, stream / "split")
    fingerprint = examples.fingerprint()
    shard.require_same(data=fingerprint, split=digest({"bound": parts.bound.indices} | grouping.codes))

    job = Job(
        parts,
        test,
        loss,
        stream,
        progress,
        has_baseline=len(parts.prior) > 0,
        details={**examples.details, "seed": stream.seed, "device": place.type},
        n_test=None if test is None else count_independent(test),
        grouping=grouping.take(parts.bound.indices),
    )
    trained = TrainedModel(network=network, fixed=fixed)
    return with_predictor(procedure_for([plan]).measure(job, trained), job, trained, fingerprint, model)


def remeasure_held_out(
    certificate: Certificate,
    weights: Weights,
    data: LabelledData,
    loss: BoundedLoss,
    stream: Stream,
    device: Device,
    progress: bool,
    reading: Batching,
) -> Certificate:
    """By now the network of any held-out certificate is a finished one."""
    network = weights.network
    if network is None or weights.posterior is not None:
        raise Refused("the certificate has other examples or stages than its weights")
    place = _device_for(network, device)
    fixed, examples, _ = _tried(network, data, reading, place, stream, None, may_repeat=True)
    examples = fixed.checked("data", examples, loss)
    parts, grouping = split_of(weights, examples), grouping_of(weights, tuple(certificate.subgroups))
    details = {**certificate.details, "device": place.type}
    job = Job(parts, None, loss, stream, progress, certificate.prior_loss is not None, details=details)
    job, trained = replace(job, grouping=grouping), TrainedModel(network=network, fixed=fixed)
    again = procedure_for([held_out_plan_of(certificate)]).measure(job, trained)
    if (again.kind, again.n) != (certificate.kind, certificate.n):
        raise Refused("the certificate has other examples or stages than its weights")
    return with_predictor(again, job, trained, examples.fingerprint(), weights)


def _device_for(network: Module, device: Device) -> torch.device:
    """Torch's own quantised layers run only on a CPU."""
    stays = device is None and has_packed_weights(network) and all(x.is_cpu for x in tensors_of(network).values())
    return choose_device("cpu" if stays else device)


def _tried(
    network: Module,
    data: LabelledData,
    reading: Batching,
    device: torch.device,
    stream: Stream,
    given: Module | None,
    may_repeat: bool,
) -> tuple[FixedNetwork, Examples, torch.dtype]:
    """The network after its trial runs, and the examples in the first floating-point type that it runs on."""
    failures = []
    for dtype in _input_types(network):
        trial = snapshot(network, is_ours=True)  # reading labels that are strings may run it
        examples = read_examples("data", data, dtype, may_repeat=may_repeat, reading=reading, model=trial)
        del trial
        try:
            fixed = FixedNetwork(network, examples, device, stream / "checks", given=given)
        except ValueError as error:
            if isinstance(error, Refused):
                raise
            failures.append(error)
        else:
            return fixed, examples, dtype
    raise failures[0]


def _input_types(network: Module) -> list[torch.dtype]:
    """That of the trainable weights, as for the other kinds. A model of mixed precision may want another."""
    tensors = [x for x in tensors_of(network).values() if x.is_floating_point() and x.element_size() > 1]
    first = [x.dtype for x in tensors if x.requires_grad][:1] + [x.dtype for x in tensors[:1]]
    return list(dict.fromkeys([*first, torch.get_default_dtype()]))
