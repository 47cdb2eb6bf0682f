"""Honest mistakes that would make a certificate smaller than the risk of its predictor."""

from contextlib import suppress

import pytest
import torch
from torch.nn import Conv1d, Embedding, Identity, Linear, Module, Sequential
from torch.nn.functional import pad

from genbounds import nn
from genbounds.derive import Refused

FINISHED = {"prior_fraction": 0, "kind": "held-out", "progress": False}


def test_a_named_loss_may_not_count_the_padding_of_labels():
    """The padding, −100, is nearer to the outputs than any target is, and would lower the mean error."""
    items = [{"x": torch.ones(length), "label": torch.full((length,), 901.0)} for length in [2] + [40] * 30]
    loss = nn.losses.absolute_error(1000)
    with pytest.raises(Refused, match="loss of an example changes when it is padded"):
        nn.certify(Identity(), items, loss=loss, **FINISHED)


def test_padding_may_not_move_the_scores_that_a_label_points_to():
    def padded_first(items):
        rows = [pad(item["x"], (max(len(other["x"]) for other in items) - len(item["x"]), 0)) for item in items]
        return {"x": torch.stack(rows), "labels": torch.tensor([item["label"] for item in items])}

    items = [{"x": torch.tensor(x), "label": 1} for x in [[5.0, 1.0], [1.0, 5.0, 1.0]] * 10]
    with pytest.raises(Refused, match="loss of an example changes when it is padded"):
        nn.certify(Identity(), items, collate_fn=padded_first, **FINISHED)
    assert nn.certify(Identity(), items, collate_fn=padded_first, batch_size=1, **FINISHED).train_loss >= 0.5


class ScaledByLargest(Module):
    """It goes on learning in eval mode, but only from an input beyond all that it has seen."""

    def __init__(self):
        super().__init__()
        self.register_buffer("largest", torch.tensor(10.0))

    def forward(self, x):
        self.largest.copy_(self.largest.maximum(x.nan_to_num().abs().max()))
        return x / self.largest


class CentredAtFirstCall(Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("centre", torch.zeros(1))
        self.is_ready = False

    def forward(self, x):
        if not self.is_ready:
            self.centre.copy_(x.mean(dim=0))
            self.is_ready = True
        return x - self.centre


@pytest.mark.parametrize("seed", range(3))
def test_a_frozen_front_may_not_learn_from_an_example_that_the_trials_miss(seed):
    x, y = torch.ones(20_000, 1), torch.zeros(20_000, dtype=torch.long)
    x[7] = 1e4
    with pytest.raises(Refused, match=r"changes 0\.largest"):
        nn.certify(Sequential(ScaledByLargest(), Linear(1, 2)), (x, y), seed=seed, kind="compression", epochs=0)


def test_reading_the_labels_does_not_hide_what_a_first_call_fits():
    data = torch.arange(20.0)[:, None], ["a", "b"] * 10
    with pytest.raises(Refused, match=r"changes 0\.centre"):
        nn.certify(Sequential(CentredAtFirstCall(), Linear(1, 2)), data, kind="compression", epochs=0)


class Convolved(Module):
    def __init__(self, ahead):
        super().__init__()
        self.words, self.mix, self.ahead = Embedding(8, 8), Conv1d(8, 8, 3), ahead

    def forward(self, input_ids, attention_mask=None):
        return self.mix(pad(self.words(input_ids).mT, (2 - self.ahead, self.ahead))).mT


@pytest.mark.parametrize("fraction", [0, 0.5])
def test_a_language_model_may_not_see_the_next_token(fraction):
    torch.manual_seed(0)
    tokens = torch.randint(8, (20, 6))
    options = {**FINISHED, "prior_fraction": fraction, "epochs": 1, "loss": nn.losses.next_token_error()}
    with pytest.raises(Refused, match="sees what it is to predict"):
        nn.certify(Convolved(ahead=1), (tokens, tokens), **options)
    assert nn.certify(Convolved(ahead=0), (tokens, tokens), **options).value > 7 / 8


def test_labels_that_score_the_padding_get_a_warning():
    tokens = torch.tensor([[3, 5, 2, 0, 0]]).repeat(10, 1)
    data = {"input_ids": tokens, "attention_mask": (tokens > 0).long()}, tokens
    with pytest.warns(UserWarning, match="marks as padding"):
        nn.certify(Convolved(ahead=0), data, loss=nn.losses.next_token_error(), **FINISHED)


class MeanWithPadding(Module):
    def __init__(self):
        super().__init__()
        self.words = Embedding.from_pretrained(torch.tensor([[9.0, 0], [1, 0], [0, 1]]), freeze=False)

    def forward(self, input_ids, attention_mask):
        return self.words(input_ids).mean(dim=1)


def test_a_randomised_predictor_that_was_certified_unpadded_drops_the_padding():
    items = [{"input_ids": [1 + row % 2] * (2 + row % 5), "label": row % 2} for row in range(20)]
    prior = nn.Gaussian(MeanWithPadding(), std=0.01)
    options = {"prior": prior, "split": ([], range(20)), "batch_size": 1, "slack": 0.2, "progress": False}
    certificate = nn.certify(prior, items, **options)
    tokens = torch.tensor([(item["input_ids"] + [0] * 4)[:6] for item in items])
    outputs = certificate.predictor({"input_ids": tokens, "attention_mask": (tokens > 0).long()})
    assert outputs.argmax(dim=1).tolist() == [item["label"] for item in items]


def test_groups_from_another_order_of_a_table_are_refused():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"x": [float(row) for row in range(20)], "y": [0, 1] * 10, "patient": [*range(10)] * 2})
    shuffled = table.sample(frac=1, random_state=0)
    data = shuffled[["x"]], shuffled["y"]
    with pytest.raises(ValueError, match="different indexes"):
        nn.certify(Linear(1, 2), data, groups=table["patient"], **FINISHED)
    assert nn.certify(Linear(1, 2), data, groups=shuffled["patient"], **FINISHED).n == 10


def test_a_certificate_says_what_it_assumes_of_labels_that_are_strings():
    x = torch.arange(20.0)[:, None]
    named, numbered = (nn.certify(Linear(1, 2), (x, y * 10), **FINISHED) for y in (["a", "b"], [0, 1]))
    assert named.assumptions == (*numbered.assumptions, "no label can occur but the classes that are recorded")


def test_saving_warns_of_what_training_keeps_outside_the_parameters_and_buffers(tmp_path):
    def train_prior(model, dataset):
        model.centre, model.temperature = torch.ones(1), 2.0

    model = Linear(1, 2)
    model.centre, model.temperature, model.kept = torch.zeros(1), 1.0, torch.zeros(1)
    data = torch.arange(20.0)[:, None], [0, 1] * 10
    certificate = nn.certify(model, data, kind="held-out", train_prior=train_prior, progress=False)
    with pytest.warns(UserWarning, match="Training changed centre, temperature, which"):
        certificate.weights.save(tmp_path / "weights.safetensors")


class SometimesSilent(Linear):
    """One draw silences a whole batch, in eval mode too."""

    def __init__(self, chance):
        super().__init__(1, 2, bias=False)
        self.weight.data, self.chance = torch.tensor([[-1.0], [1.0]]), chance

    def forward(self, x):
        return super().forward(x) * (torch.rand(()) >= self.chance)


@pytest.mark.parametrize("kind", ["held-out", "compression"])
def test_a_rare_draw_for_a_whole_batch_is_refused_or_counted(kind):
    data = torch.tensor([[-1.0], [1.0]]).repeat(125, 1), [0, 1] * 125
    options = {**FINISHED, "kind": kind, "epochs": 0, "delta": 0.001}
    assert nn.certify(SometimesSilent(0), data, **options).train_loss == 0
    for seed in (1, 2, 17):
        with suppress(Refused):
            assert nn.certify(SometimesSilent(0.08), data, seed=seed, **options).value > 0.08
