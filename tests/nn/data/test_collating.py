"""Dicts, collators, padding, string labels and batch sizes, on models that need no other library."""

import multiprocessing.process
import random

import numpy as np
import pandas as pd
import pytest
import torch
from nn_models import Net, blobs, linear, mlp
from stand_in import StandIn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, TensorDataset, default_collate

from genbounds import nn
from genbounds.derive import Refused
from genbounds.nn.data.calling import run_model
from genbounds.nn.data.examples import Batching, read_examples

CPU = torch.device("cpu")
QUICK = {"epochs": 1, "slack": 0.4, "progress": False}
HELD_OUT = {"prior_fraction": 0, "kind": "held-out", "progress": False}
X, Y = blobs(40)
POINTS = [{"point": x, "label": int(y)} for x, y in zip(X, Y, strict=True)]
SIGN = [[-1.0, 0.0], [1.0, 0.0]]


@pytest.fixture(autouse=True)
def few_terms(monkeypatch):
    """Small batches make the usual pilot slow, and its size does not matter here."""
    monkeypatch.setattr("genbounds.nn.estimation.risk._PILOT_TERMS", 40)
    monkeypatch.setattr("genbounds.nn.estimation.risk._PILOT_BLOCKS", 8)
    monkeypatch.setattr("genbounds.nn.pipeline.kinds.pac_bayes._MIN_TEST_TERMS", 1)


def sentences(n=24):
    rng = random.Random(0)
    tokens = [[rng.randrange(1, 9) for _ in range(rng.randrange(2, 12))] for _ in range(n)]
    return [{"tokens": t, "mask": [1] * len(t), "text": "…", "label": t[0] % 2} for t in tokens]


SENTENCES = sentences()
TAGGED = [{**item, "label": [token % 2 for token in item["tokens"]]} for item in SENTENCES]


def padding(side="right", label_fill=-100):
    def collate(items):
        def padded(key, fill=0):
            return pad_sequence([torch.tensor(item[key]) for item in items], True, fill, side)

        is_sequence = isinstance(items[0]["label"], list)
        labels = padded("label", label_fill) if is_sequence else torch.tensor([item["label"] for item in items])
        return {"tokens": padded("tokens"), "mask": padded("mask"), "labels": labels}

    return collate


class Pooled(torch.nn.Module):
    def __init__(self, masks=True, positions=False, pools=True):
        super().__init__()
        self.masks, self.positions, self.pools = masks, positions, pools
        self.words, self.mix, self.head = torch.nn.Embedding(9, 4), torch.nn.Linear(4, 4), torch.nn.Linear(4, 2)

    def forward(self, tokens, mask, labels=None):
        assert labels is None
        h = self.mix(self.words(tokens) + self.positions * torch.ones_like(tokens).cumsum(dim=1)[..., None]).tanh()
        weights = mask[..., None] if self.masks else torch.ones_like(h)
        return self.head((h * weights).sum(dim=1) / weights.sum(dim=1) if self.pools else h)


def read(data, collate_fn=None, model=None, batch_size=None):
    return read_examples("data", data, torch.float32, reading=Batching(collate_fn, batch_size), model=model or Pooled())


def error_alone(model, items):
    outputs = [model(torch.tensor([item["tokens"]]), torch.tensor([item["mask"]])) for item in items]
    return np.mean([int(output.argmax()) != item["label"] for output, item in zip(outputs, items, strict=True)])


def tag_error(outputs, labels):
    counted = labels != -100
    return ((outputs.argmax(dim=2) != labels) & counted).sum(dim=1) / counted.sum(dim=1)


def watch_rows(model):
    """The rows of every batch that the model, or any copy of it, is given."""
    rows = []
    next(model.children()).register_forward_pre_hook(lambda _, args: rows.append(args[0].shape[0]))
    return rows


def test_each_batch_is_padded_to_its_own_longest():
    examples = read(SENTENCES)
    for start, (x, y) in zip(range(0, 24, 3), examples.batches(3, CPU), strict=True):
        expected = padding()(SENTENCES[start : start + 3])
        assert torch.equal(y, expected.pop("labels"))
        torch.testing.assert_close(x, expected)
    lengths = [x["mask"].shape[1] for x, _ in examples.by_length().batches(1, CPU)]
    assert lengths == sorted((len(item["mask"]) for item in SENTENCES), reverse=True)


def test_a_fingerprint_is_of_the_examples_and_not_of_their_batches():
    loaders = [DataLoader(SENTENCES, size, collate_fn=padding(side)) for size, side in [(3, "left"), (24, "right")]]
    (ours,) = {read(data).fingerprint() for data in (SENTENCES, *loaders)}
    columns = {key: [item[key] for item in SENTENCES] for key in ("tokens", "mask", "label")}
    assert read(columns).fingerprint() == read((columns, columns["label"])).fingerprint() == ours
    longer = [{**SENTENCES[0], "tokens": SENTENCES[0]["tokens"] + [0], "mask": SENTENCES[0]["mask"] + [0]}]
    assert ours != read(longer + SENTENCES[1:]).fingerprint()
    assert read(POINTS, model=mlp()).fingerprint() == read((X, Y), batch_size=3).fingerprint()


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_held_out_loss_is_that_of_each_example_alone(side):
    model = Pooled()
    certificate = nn.certify(model, SENTENCES, collate_fn=padding(side), **HELD_OUT)
    assert certificate.train_loss == pytest.approx(error_alone(model, SENTENCES))


@pytest.mark.parametrize("batch_size", [None, 2])
def test_draws_on_ragged_batches_have_the_law_of_draws_on_single_examples(batch_size):
    torch.manual_seed(0)
    q, items = nn.Gaussian(Pooled(), 0.4), SENTENCES[:6]
    items = [{**item, "label": int(q.model(**padding()([item]) | {"labels": None}).argmax())} for item in items]
    singles = [padding()([item]) for item in items] * 100
    expected = np.mean([int(q(batch).argmax()) != int(batch["labels"]) for batch in singles])
    estimate = nn.estimate_risk(q, items, slack=0.06, seed=0, batch_size=batch_size)
    assert estimate.path.startswith("per-example weights")
    assert 0.1 < expected == pytest.approx(estimate.mean, abs=0.06)


@pytest.mark.parametrize("kind", ["pac-bayes", "single-draw", "recursive"])
def test_a_kind_on_ragged_batches_is_measured_again(kind):
    data = DataLoader(SENTENCES, batch_size=5, collate_fn=padding())
    certificate = nn.certify(Pooled(), data, kind=kind, test_data=sentences(30)[24:], **QUICK)
    assert nn.remeasure(certificate, certificate.weights, SENTENCES, progress=False).n == certificate.n
    if kind != "single-draw":
        batch = padding()([{"tokens": [1] * 40, "mask": [1] * 40, "label": 0}, SENTENCES[0]])
        assert certificate.predictor(batch).shape == (2, 2)


@pytest.mark.parametrize("given", [HELD_OUT, QUICK])
@pytest.mark.parametrize(("model", "side"), [({"masks": False}, "right"), ({"positions": True}, "left")])
def test_a_model_that_sees_its_padding_is_refused(model, side, given):
    with pytest.raises(Refused, match="changes when it is padded"):
        nn.certify(Pooled(**model), SENTENCES, collate_fn=padding(side), **given)


def test_batches_of_one_need_no_mask():
    model = Pooled(masks=False)
    certificate = nn.certify(model, SENTENCES, batch_size=1, **HELD_OUT)
    assert certificate.train_loss == pytest.approx(error_alone(model, SENTENCES))


def test_padding_is_noticed_behind_a_head_that_starts_at_zero():
    model = Pooled(masks=False)
    torch.nn.init.zeros_(model.head.weight)
    with pytest.raises(Refused, match="changes when it is padded"):
        nn.certify(model, SENTENCES, stochastic=["head"], **QUICK)


@pytest.mark.parametrize("collate_fn", [None, padding("left")])
def test_labels_of_tokens_are_padded_with_their_tokens(collate_fn):
    model = Pooled(pools=False)
    singles = [padding()([item]) for item in TAGGED]
    expected = np.mean([float(tag_error(run_model(model, batch), batch["labels"])) for batch in singles])
    certificate = nn.certify(model, TAGGED, loss=tag_error, collate_fn=collate_fn, **HELD_OUT)
    assert certificate.train_loss == pytest.approx(expected)
    estimate = nn.estimate_risk(nn.Gaussian(model, 1e-4), TAGGED, slack=0.1, loss=tag_error, collate_fn=collate_fn)
    assert estimate.mean == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("given", [HELD_OUT, QUICK | {"epochs": 0}])
def test_a_loss_that_counts_padding_is_refused(given):
    def diluted(outputs, labels):
        return ((outputs.argmax(dim=2) != labels) & (labels != -100)).float().mean(dim=1)

    with pytest.raises(Refused, match="loss of an example changes when it is padded"):
        nn.certify(Pooled(pools=False), TAGGED, loss=diluted, **given)


def mixup(items):
    batch = default_collate(items)
    return batch | {"point": 0.9 * batch["point"] + 0.1 * batch["point"].roll(1, 0)}


def noisy(noise):
    return lambda items: (default_collate(items)["point"] + noise(len(items)), default_collate(items)["label"])


@pytest.mark.parametrize(
    ("data", "collate_fn", "message"),
    [
        (SENTENCES, lambda items: padding()(sorted(items, key=lambda item: len(item["mask"]))), "reorders the rows"),
        (SENTENCES, lambda items: padding()(items[:3]), "makes 3 rows"),
        (SENTENCES, lambda items: padding()(items * 2), "makes 2 rows"),
        (TAGGED, padding(label_fill=0), "with -100 where its input is padded"),
        (POINTS, mixup, "mixes them"),
        (POINTS, noisy(lambda n: torch.randn(n, 2)), "is random"),
        (POINTS, noisy(lambda n: torch.tensor(np.random.default_rng().random((n, 2)))), "for the same item"),
        (POINTS, lambda items: (default_collate(items)["point"], default_collate(items)["label"].flip(0)), "label"),
        (
            POINTS,
            lambda items: (default_collate(items)["point"] + items[0]["label"], Y[: len(items)]),
            "from the labels",
        ),
        (POINTS * 2, None, "more than once"),
    ],
)
def test_a_collator_that_does_more_than_pad_is_refused(data, collate_fn, message):
    with pytest.raises(Refused, match=message):
        read(data, collate_fn, mlp() if "point" in data[0] else Pooled())


def test_a_collator_that_misbehaves_only_in_a_large_batch_is_refused_there():
    with pytest.raises(Refused, match="reorders the rows"):
        nn.certify(
            mlp(), POINTS, collate_fn=lambda items: default_collate(items[:: -1 if len(items) > 9 else 1]), **HELD_OUT
        )


@pytest.mark.parametrize("keys", [("target",), ("labels", "y"), ("gold", "answer"), ()])
def test_labels_reach_the_model_under_no_key(keys):
    def collate(items):
        batch = default_collate(items)
        return {"point": batch["point"], "twice": 2 * batch["point"]} | dict.fromkeys(keys, batch["label"])

    x, y = read(POINTS, collate, Net(lambda m, x: m.a(x["point"]), a=mlp())).load(CPU)
    assert x.keys() == {"point", "twice"}
    assert torch.equal(y, Y)


def test_a_forward_gets_what_its_parameters_ask_for():
    sign = linear(SIGN)
    expected = nn.certify(sign, (X, Y), **HELD_OUT).train_loss
    for model, data in [
        (sign, POINTS),
        (Net(lambda m, x: m.a(x["point"]), a=sign), POINTS),
        (Net(lambda m, x: m.a(x["x"]), a=sign), ({"x": X}, Y)),
        (sign, [{"input": item["point"], "id": 7, "label": item["label"], "label_id": 0} for item in POINTS]),
    ]:
        assert nn.certify(model, data, **HELD_OUT).train_loss == expected


def test_a_collator_may_tokenise_and_give_a_tuple():
    def collate(pairs):
        items = [{"tokens": list(map(int, text)), "mask": [1] * len(text), "label": y} for text, y in pairs]
        return tuple(padding()(items).values())

    data = ["".join(map(str, item["tokens"])) for item in SENTENCES], [item["label"] for item in SENTENCES]
    assert read(data, collate).fingerprint() == read(SENTENCES).fingerprint()


@pytest.mark.parametrize("device", ["cuda", "mps"])
def test_ragged_batches_and_their_checks_keep_to_the_device(device):
    model = Pooled(pools=False)
    with StandIn(device):
        there = nn.certify(model, TAGGED, loss=tag_error, device=device, **HELD_OUT)
    assert there.train_loss == pytest.approx(nn.certify(model, TAGGED, loss=tag_error, **HELD_OUT).train_loss)


def test_train_prior_gets_the_items_that_the_collator_takes():
    def train(network, dataset):
        seen.extend(DataLoader(dataset, batch_size=99, collate_fn=padding()))

    seen = []
    nn.certify(Pooled(), SENTENCES, split=(range(4), range(4, 24)), train_prior=train, kind="held-out", progress=False)
    torch.testing.assert_close(seen, [padding()(SENTENCES[:4])])


NAMES = ["yes" if y else "no" for y in Y]


@pytest.mark.parametrize(
    "data",
    [
        (X, NAMES),
        (X, np.array(NAMES)),
        (X, pd.Series(NAMES, index=range(40, 0, -1))),
        list(zip(X, NAMES, strict=True)),
        DataLoader(list(zip(X, NAMES, strict=True)), 8, collate_fn=lambda items: default_collate(items)),
        [{"point": x, "label": name} for x, name in zip(X, NAMES, strict=True)],
    ],
)
def test_string_labels_are_sorted_and_recorded(data):
    test = X[Y == 1], ["yes"] * int(Y.sum())  # alone, its one name would be class 0
    certificate = nn.certify(linear(SIGN), data, test_data=test, **HELD_OUT)
    assert certificate.details["classes"] == '["no", "yes"]'
    assert certificate.train_loss == nn.certify(linear(SIGN), (X, Y), **HELD_OUT).train_loss
    assert certificate.test_error < 0.3


def test_declared_categories_keep_their_order():
    examples = read((X, pd.Categorical(NAMES, categories=["yes", "no"])), model=mlp())
    assert torch.equal(examples.y, 1 - Y)


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ((X, ["yes"] * 40), ValueError, r"classes in data are \['yes'\]"),
        ((X, ["maybe", *NAMES[1:]]), ValueError, "the model has 2 classes"),
        ((X, [*NAMES[:-1], None]), ValueError, "example 39 has None"),
        ([{"text": "good", "label": 1}], ValueError, "tokenise them first"),
        ([{"point": X[0], "y": 1}], ValueError, "'label' or 'labels' field"),
        ([*POINTS, {"point": X[0]}], ValueError, "same fields"),
        ([*POINTS, {"point": X[0], "label": "no"}], ValueError, "item 40 has no"),
        ([*POINTS, {"point": X[0], "label": None}], TypeError, r"data\[40\]"),
        ([*POINTS, {"point": X[:1], "label": 0}], ValueError, "only in their lengths"),
        ([*POINTS, {"point": X[0] / 0, "label": 0}], ValueError, "example 40"),
        ([*POINTS, {"point": [], "label": 0}], ValueError, r"data\[40\] has an empty input"),
        ([{"point": X[0], "label": ["O", "O"]}], TypeError, "a list of strings"),
        ((X, pd.Series([None, *NAMES[1:]])), ValueError, "example 0 has"),
        ([], ValueError, "empty"),
    ],
)
def test_bad_items_are_named(data, error, message):
    with pytest.raises(error, match=message):
        read(data, model=mlp())


@pytest.mark.parametrize(("given", "error"), [({"batch_size": 0}, ValueError), ({"collate_fn": "pad"}, TypeError)])
def test_bad_arguments_are_named(given, error):
    with pytest.raises(error, match=next(iter(given))):
        nn.certify(mlp(), (X, Y), **given)


@pytest.mark.parametrize(
    ("size", "given"),
    [
        (1, {"kind": "single-draw"}),
        (2, {"kind": "single-draw", "stochastic": ["3"]}),
        (3, {"kind": "recursive"}),
        (4, {"kind": "best", "stochastic": ["3"]}),
        (6, {"prior_fraction": 0, "loss": lambda outputs, labels: outputs.softmax(dim=1)[:, 0]}),
        (1, HELD_OUT),
        (2, HELD_OUT),
    ],
)
def test_no_run_of_the_model_is_larger_than_the_batch_size(size, given):
    model = torch.nn.Sequential(torch.nn.Linear(2, 4), torch.nn.BatchNorm1d(4), torch.nn.ReLU(), torch.nn.Linear(4, 2))
    rows = watch_rows(model)
    data = DataLoader(TensorDataset(X, Y), batch_size=size)
    certificate = nn.certify(model, data, test_data=(X, Y), **QUICK | given)
    nn.remeasure(certificate, certificate.weights, (X, Y), loss=given.get("loss"), batch_size=size, progress=False)
    if not isinstance(certificate.predictor, torch.nn.Module):
        certificate.predictor(X)
    assert max(rows) == size


def test_a_block_that_shares_a_draw_is_run_in_pieces():
    model = Net(lambda m, x: m.b(m.a(x)) * float(m.b.weight.sum() < 99), a=torch.nn.Linear(2, 2), b=linear(SIGN))
    q, rows = nn.Gaussian(model, 0.3), []
    whole = nn.estimate_risk(q, (X, Y), slack=0.2, seed=0)
    q.model.a.register_forward_pre_hook(lambda _, args: rows.append(len(args[0])))
    assert nn.estimate_risk(q, (X, Y), slack=0.2, seed=0, batch_size=16) == whole
    assert (whole.path, max(rows)) == ("one draw for each block", 16)


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize("items", [list(zip(X, Y, strict=True)), POINTS])
def test_a_certificate_starts_its_workers_once(items, monkeypatch):
    started, start = [], multiprocessing.process.BaseProcess.start
    monkeypatch.setattr(multiprocessing.process.BaseProcess, "start", lambda self: (started.append(self), start(self)))
    model, given = mlp(), QUICK | {"epochs": 3}
    certificate = nn.certify(model, DataLoader(items, batch_size=16, num_workers=1), **given)
    assert len(started) == 1
    assert not started[0].is_alive()
    assert certificate.value == nn.certify(model, (X, Y), batch_size=16, **given).value


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_a_pass_within_a_pass_and_one_that_is_left_do_not_disturb_the_workers():
    examples = read(DataLoader(POINTS, batch_size=8, num_workers=1), model=mlp())
    next(examples.batches(8, CPU))
    outer = [(x, next(examples.batches(8, CPU))[0]) for x, _ in examples.batches(8, CPU)]
    assert torch.equal(torch.cat([x for x, _ in outer]), X)
    assert all(torch.equal(inner, X[:8]) for _, inner in outer)


@pytest.mark.parametrize("given", [HELD_OUT, QUICK | {"epochs": 0}])
def test_a_first_token_is_not_predicted_from_padding_on_its_left(given):
    model, loss = Pooled(pools=False), nn.losses.next_token_error()
    with pytest.raises(Refused, match="pad on the right if the loss shifts"):
        nn.certify(model, TAGGED, loss=loss, collate_fn=padding("left"), **given)
    padded, alone = (nn.certify(model, TAGGED, loss=loss, batch_size=size, **HELD_OUT) for size in (8, 1))
    assert padded.train_loss == pytest.approx(alone.train_loss)
