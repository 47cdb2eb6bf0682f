"""Each loss against a formula that is typed here, and what it refuses."""

import math
import pickle

import pytest
import torch
import torch.nn.functional as F
from torch.utils._python_dispatch import TorchDispatchMode

from genbounds.derive import Refused
from genbounds.nn import losses
from genbounds.nn.data.examples import read_examples
from genbounds.nn.estimation.losses import example_losses, require_separable
from genbounds.nn.losses import scores
from genbounds.nn.losses.own import as_loss

INF, NAN = math.inf, math.nan


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def whole(high, *shape):
    return torch.randint(high, shape, generator=torch.Generator().manual_seed(1))


def padded_tokens(sequences=5, length=7, vocabulary=11):
    labels = whole(vocabulary, sequences, length)
    labels[0, 4:] = labels[1, :3] = -100
    return 3 * noise(sequences, length, vocabulary), labels


def squashed(outputs, labels):
    return (outputs[:, 0] - labels).abs().tanh()


BATCHES = {
    "default": (as_loss(None), noise(9, 4), whole(4, 9)),
    "default, one logit": (as_loss(None), noise(9, 1), whole(2, 9)),
    "top-k": (losses.top_k(2), noise(9, 5), whole(5, 9)),
    "one probability": (losses.one_logit(0.3, probability=True), noise(9).sigmoid(), whole(2, 9, 1).bool()),
    "Hamming": (losses.hamming(), noise(9, 4), 2.0 * whole(2, 9, 4) - 1),
    "absolute": (losses.absolute_error(1.5, unit="m"), noise(9, 2), whole(3, 9, 2)),
    "next token": (losses.next_token_error(), *padded_tokens()),
    "log loss": (losses.smoothed_log_loss(11), *padded_tokens()),
    "custom": (losses.custom(squashed, "squashed", loss_range=(-1, 2)), noise(9, 1), whole(2, 9)),
    "plain": (as_loss(squashed), noise(9, 1), whole(2, 9)),
}
each_loss = pytest.mark.parametrize(("loss", "outputs", "labels"), BATCHES.values(), ids=BATCHES)


@each_loss
def test_the_bounds_see_the_loss_rescaled_to_the_unit_interval(loss, outputs, labels):
    low, high = loss.loss_range
    values = loss(outputs, labels)
    assert low <= values.min() < values.max() <= high
    assert torch.allclose(example_losses(loss, outputs, labels), (values - low) / (high - low))
    assert set(values.tolist()) == {0, 1} or not loss.zero_one
    assert torch.allclose(values, torch.cat([loss(x[None], y[None]) for x, y in zip(outputs, labels, strict=True)]))


@each_loss
@pytest.mark.parametrize("bad", [NAN, INF])
def test_an_output_that_is_not_finite_is_the_worst_and_spoils_no_other(loss, outputs, labels, bad):
    spoilt = outputs.clone()
    spoilt.view(len(outputs), -1)[2, 0] = bad
    expected = example_losses(loss, outputs, labels)
    expected[2] = 1
    assert torch.equal(example_losses(loss, spoilt, labels), expected)
    assert loss(spoilt, labels)[2] == loss.loss_range[1]
    surrogates = loss.surrogate_losses(spoilt.requires_grad_(), labels)
    assert surrogates[2] == 1
    assert torch.autograd.grad(surrogates.sum(), spoilt)[0].isfinite().all()


@each_loss
@pytest.mark.parametrize("stand_in", ["surrogate_losses", "fitting_loss"])
def test_descending_a_stand_in_lowers_the_loss(loss, outputs, labels, stand_in):
    is_probability = getattr(loss, "probability", False)
    squash = torch.sigmoid if is_probability else torch.clone
    free = (outputs.logit() if is_probability else outputs.clone()).requires_grad_()
    optimiser = torch.optim.Adam([free], lr=0.2)
    for _ in range(40):
        optimiser.zero_grad()
        getattr(loss, stand_in)(squash(free), labels).mean().backward()
        optimiser.step()
    low = max(0, loss.loss_range[0])
    assert loss(squash(free), labels).mean() - low < 0.5 * (loss(outputs, labels).mean() - low)
    assert 0 <= loss.surrogate_losses(outputs, labels).min() <= loss.surrogate_losses(outputs, labels).max() <= 1


@each_loss
def test_a_loss_can_be_pickled(loss, outputs, labels):
    copy = pickle.loads(pickle.dumps(loss))
    assert torch.equal(copy(outputs, labels), loss(outputs, labels))
    assert copy.identity == loss.identity


def test_a_tie_counts_against_the_model():
    tied = torch.tensor([[2.0, 1.0, 1.0, 0.0]]).repeat(4, 1)
    assert [losses.top_k(k)(tied, torch.arange(4)).tolist() for k in (1, 2, 3)] == [
        [0, 1, 1, 1],
        [0, 1, 1, 1],
        [0, 0, 0, 1],
    ]
    assert losses.top_k(1)(tied[:, 1:], torch.tensor([0, 1, 2, 0])).tolist() == [1, 1, 1, 1]
    assert losses.one_logit(0.25)(torch.full((2,), 0.25), torch.tensor([0, 1])).tolist() == [1, 1]


def test_a_threshold_is_not_rounded_to_the_type_of_the_outputs():
    output = torch.tensor([0.3], dtype=torch.bfloat16)  # which is 0.30078125
    assert losses.one_logit(0.3, probability=True)(output, torch.ones(1)).item() == 0


def test_each_absolute_error_is_capped_before_the_mean():
    assert losses.absolute_error(2)(torch.tensor([[0.5, 10.0]]), torch.zeros(1, 2)).tolist() == [1.25]
    assert losses.absolute_error(2)(torch.tensor([-INF]), torch.zeros(1)).tolist() == [2]


@pytest.mark.parametrize("piece", [5, 30, 200, 10**6])
def test_token_losses_shift_the_labels_and_average_over_each_sequence(piece, monkeypatch):
    monkeypatch.setattr(scores, "_CPU_PIECE", piece)
    logits, labels = padded_tokens()
    errors, bits = [], []
    for row, tokens in zip(logits.double(), labels.tolist(), strict=True):
        pairs = [(row[t - 1], token) for t, token in enumerate(tokens) if t > 0 and token != -100]
        errors.append(sum(int(z.argmax()) != token for z, token in pairs) / len(pairs))
        bits.append(-sum(math.log2(0.8 * z.softmax(0)[token] + 0.2 / 11) for z, token in pairs) / len(pairs))
    assert losses.next_token_error()(logits, labels).tolist() == pytest.approx(errors)
    assert losses.smoothed_log_loss(11, 0.2)(logits, labels).tolist() == pytest.approx(bits, rel=1e-6)


def test_the_log_loss_of_a_token_that_is_ruled_out_is_the_top_of_the_range():
    loss, logits = losses.smoothed_log_loss(4, 0.25), torch.tensor([0.0, 0.0, 0.0, -INF]).expand(2, 2, 4)
    assert loss(logits, torch.tensor([[0, 3], [0, 1]])).tolist() == pytest.approx([4, -math.log2(0.25 + 1 / 16)])


@pytest.mark.parametrize("loss", [losses.next_token_error(), losses.smoothed_log_loss(11)], ids=repr)
def test_padding_is_ignored_and_a_sequence_of_nothing_else_is_the_worst(loss):
    logits, labels = padded_tokens()
    spoilt = logits.clone()
    spoilt[0, 3:] = spoilt[:, -1] = NAN
    assert torch.equal(loss(spoilt, labels), loss(logits, labels))
    assert loss.fitting_loss(spoilt, labels).isfinite().all()
    labels[3, 1:] = -100
    assert loss(logits, labels)[3] == loss.loss_range[1]
    with pytest.warns(UserWarning, match="1 of the 5 sequences of data have no token to score"):
        loss.checked("data", read_examples("data", (labels, labels), torch.float32), logits.shape[1:])


class LargestNewTensor(TorchDispatchMode):
    largest = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and not function.is_view:
            self.largest = max(self.largest, result.numel())
        return result


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    "loss", [losses.next_token_error(), losses.smoothed_log_loss(500), lambda out, y: 0.0 * y[:, 0], None]
)
def test_the_logits_are_never_copied_whole(loss, dtype, monkeypatch):
    monkeypatch.setattr(scores, "_CPU_PIECE", 2000)
    logits, labels = noise(4, 21, 500).to(dtype)[:, 1:], whole(500, 4, 20)
    if loss is None:
        logits, labels = logits[0], labels[0]
    with LargestNewTensor() as watched:
        example_losses(loss, logits, labels)
    assert 0 < watched.largest <= 2000


@pytest.mark.parametrize("fill", [-INF, torch.finfo(torch.float32).min, -1e9, -1e4])
@pytest.mark.parametrize("k", [1, 2])
def test_a_masked_class_is_as_if_it_were_not_there(fill, k):
    loss, labels = losses.top_k(k), whole(4, 9)
    plain = noise(9, 4).requires_grad_()
    masked = F.pad(plain, (0, 2), value=fill)
    assert torch.equal(loss(masked, labels), loss(plain, labels))
    for stand_in in (loss.surrogate_losses, lambda out, y: loss.fitting_loss(out, y, 0.1)):
        values = [stand_in(outputs, labels).mean() for outputs in (masked, plain)]
        assert torch.allclose(*values)
        assert torch.allclose(*(torch.autograd.grad(x, plain, retain_graph=True)[0] for x in values), atol=1e-7)
    assert loss(masked, torch.full((9,), 5)).tolist() == [1] * 9
    assert loss.fitting_loss(masked, torch.full((9,), 5), 0.1).isfinite()


def test_probabilities_are_trained_on_as_their_logits_are():
    loss, logits, labels = as_loss(None), noise(9, 4), whole(4, 9)
    for outputs in (logits.softmax(1), logits.log_softmax(1)):
        assert torch.allclose(loss.fitting_loss(outputs, labels, 0.1), loss.fitting_loss(logits, labels, 0.1))


def test_minus_infinity_reaches_a_users_function_only_if_it_takes_logits():
    def wrong(outputs, labels):
        return outputs.argmax(1) != labels

    outputs, labels = torch.tensor([[-2.0, -INF], [-INF, -INF]]), torch.tensor([0, 0])
    assert example_losses(wrong, outputs, labels).tolist() == [1, 1]
    assert example_losses(losses.custom(wrong, "error", logits=True), outputs, labels).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("value", "declared", "message"),
    [
        (0.5, {"zero_one": True}, "declared to be 0 or 1, but gave 0.5"),
        (5.5, {"loss_range": (1, 5)}, r"in \[1, 5\], but its loss gave 5.5"),
        (0.5, {"loss_range": (1, 5)}, "gave 0.5"),
        (NAN, {}, "gave nan"),
    ],
)
def test_every_value_is_checked_against_what_was_declared(value, declared, message):
    loss = losses.custom(lambda out, y: y, "mine", **declared)
    with pytest.raises(Refused, match=message):
        example_losses(loss, noise(3, 1), torch.tensor([1.0, value, 1.0]))


@pytest.mark.parametrize("loss", [losses.one_logit(), losses.hamming(), losses.absolute_error(1)], ids=repr)
def test_no_batch_has_its_labels_broadcast(loss):
    with pytest.raises(ValueError, match=r"one output|a label for each"):
        loss(noise(3, 3), torch.ones(3))


def test_one_logit_never_averages_several_decisions():
    with pytest.raises(ValueError, match="one output"):
        example_losses(losses.one_logit(), noise(3, 2), torch.ones(3, 2))


def test_a_function_may_write_to_the_outputs_but_not_mix_them():
    require_separable(lambda out, y: out.sigmoid_()[:, 0], noise(4, 1), torch.ones(4))
    with pytest.raises(Refused, match="rest of its batch"):
        require_separable(lambda out, y: out.softmax(dim=0)[:, 0], noise(4, 1), torch.ones(4))


def test_a_float32_value_may_be_clamped_to_the_end_of_its_range():
    loss = losses.custom(lambda out, y: y.clamp(max=0.1), "mine", loss_range=(0, 0.1))
    assert example_losses(loss, noise(1, 1), torch.ones(1)).tolist() == [1]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: losses.top_k(0), ValueError, "k must be"),
        (lambda: losses.top_k(2.0), TypeError, "k must be"),
        (lambda: losses.one_logit(NAN), ValueError, "threshold"),
        (lambda: losses.hamming(2, probability=True), ValueError, "threshold"),
        (lambda: losses.hamming(probability="yes"), TypeError, "True or False"),
        (lambda: losses.absolute_error(INF), ValueError, "cap"),
        (lambda: losses.absolute_error(1, unit="a\nb"), ValueError, "one line"),
        (lambda: losses.smoothed_log_loss(10, 0), ValueError, "smoothing"),
        (lambda: losses.custom("name", squashed), TypeError, "function must be"),
        (lambda: losses.custom(squashed, "x", loss_range=(1, 1)), ValueError, "loss_range"),
        (lambda: losses.custom(squashed, "x", loss_range=5), TypeError, "a pair"),
        (lambda: losses.custom(squashed, "x", loss_range=(0, 2), zero_one=True), ValueError, r"range \(0, 1\)"),
        (lambda: as_loss(losses.hamming), TypeError, r"as in nn.losses.hamming\("),
        (lambda: as_loss(torch.nn.CrossEntropyLoss()).score(noise(3, 2), whole(2, 3)), ValueError, "reduction"),
    ],
)
def test_bad_arguments_are_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()


@pytest.mark.parametrize(
    ("loss", "shape", "labels", "message"),
    [
        (losses.top_k(3), (3,), [0, 1], "more than 3 classes"),
        (losses.top_k(2), (3,), [0, 3], "from 0 to 2"),
        (losses.one_logit(), (2,), [0, 1], "one output"),
        (as_loss(None), (1,), [0, 2], "example 1 has label 2"),
        (as_loss(None), (), [0, -1, 1], "example 0 has label 0"),
        (as_loss(None), (4, 9), [0, 1], "next_token_error"),
        (losses.hamming(), (3,), [0, 1], r"outputs of shape \(3,\) and labels of shape \(\)"),
        (losses.hamming(), (2,), [[0, 0.5]], "has label 0.5"),
        (losses.absolute_error(1), (2, 3), [[[0, 0]] * 3], "a label for each"),
        (losses.next_token_error(), (9,), [[0, 1]], "sequences, tokens, vocabulary"),
        (losses.next_token_error(), (2, 9), [0, 1], "integer labels of shape"),
        (losses.next_token_error(), (2, 9), [[0, -1]], "has label -1"),
        (losses.smoothed_log_loss(8), (2, 9), [[0, 1]], r"smoothed_log_loss\(9\)"),
    ],
)
def test_outputs_and_labels_that_do_not_suit_the_loss_are_refused(loss, shape, labels, message):
    examples = read_examples("data", (torch.zeros(len(labels)), torch.tensor(labels)), torch.float32)
    with pytest.raises(ValueError, match=message):
        loss.checked("data", examples, torch.Size(shape))
