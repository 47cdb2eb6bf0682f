"""Models of transformers and peft, and a Dataset of datasets, as they are. All are tiny, random and made here."""

import copy
import pickle
import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

from genbounds import nn
from genbounds.derive import Refused
from genbounds.nn.data.examples import read_examples
from genbounds.nn.sampling.backbone_cut import cut_backbone

QUICK = {"epochs": 1, "slack": 0.4, "progress": False}
HELD_OUT = {"prior_fraction": 0, "kind": "held-out", "progress": False}
WORDS = ["[PAD]", "[UNK]", "[MASK]", "good", "bad", "film", "plot", "not", "very"]


@pytest.fixture(autouse=True)
def few_terms(monkeypatch):
    """Small batches make the usual pilot slow, and its size does not matter here."""
    monkeypatch.setattr("genbounds.nn.estimation.risk._PILOT_TERMS", 40)
    monkeypatch.setattr("genbounds.nn.estimation.risk._PILOT_BLOCKS", 8)
    monkeypatch.setattr("genbounds.nn.pipeline.kinds.pac_bayes._MIN_TEST_TERMS", 1)


@pytest.fixture(scope="module")
def hf():
    """The libraries are imported here, so that collecting the tests does not pay for them."""
    import datasets
    import peft
    import tokenizers
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({w: i for i, w in enumerate(WORDS)}, "[UNK]"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    special = {"pad_token": "[PAD]", "unk_token": "[UNK]", "mask_token": "[MASK]"}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, **special)
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS[3:], k=rng.randrange(2, 14))) for _ in range(32)]
    columns = {"text": texts, "idx": list(range(32)), "label": [int("good" in text) for text in texts]}
    raw = datasets.Dataset.from_dict(columns)
    reviews = datasets.Dataset.from_dict(columns | dict(tokenizer(texts)))
    return SimpleNamespace(t=transformers, peft=peft, datasets=datasets, tokenizer=tokenizer, raw=raw, reviews=reviews)


def bert(hf, head="SequenceClassification", **settings):
    torch.manual_seed(0)
    sizes = {"vocab_size": 9, "dim": 8, "hidden_dim": 8, "n_layers": 1, "n_heads": 2, "initializer_range": 0.5}
    return getattr(hf.t, f"DistilBertFor{head}")(hf.t.DistilBertConfig(**sizes, **settings)).eval()


def gpt(hf, head="LMHeadModel", **settings):
    torch.manual_seed(0)
    sizes = {"vocab_size": 9, "n_embd": 8, "n_layer": 1, "n_head": 2, "initializer_range": 0.5}
    return getattr(hf.t, f"GPT2{head}")(hf.t.GPT2Config(**sizes, bos_token_id=1, eos_token_id=1, **settings)).eval()


def lora(hf):
    return hf.peft.get_peft_model(bert(hf), hf.peft.LoraConfig(task_type="SEQ_CLS", r=2, target_modules=["q_lin"]))


def logits_alone(model, data):
    return [model(torch.tensor([item["input_ids"]])).logits[0] for item in data]


def error_alone(model, data):
    return np.mean(
        [int(scores.argmax()) != y for scores, y in zip(logits_alone(model, data), data["label"], strict=True)]
    )


def next_token_error(outputs, labels):
    counted = labels[:, 1:] != -100
    return ((outputs[:, :-1].argmax(dim=2) != labels[:, 1:]) & counted).sum(dim=1) / counted.sum(dim=1)


def test_every_form_of_the_reviews_gives_the_loss_of_each_alone(hf):
    model, collator = bert(hf), hf.t.DataCollatorWithPadding(hf.tokenizer)

    def tokenise(items):
        return hf.tokenizer([item["text"] for item in items], padding=True, return_tensors="pt")

    padded = tokenise(hf.raw) | {"labels": torch.tensor(list(hf.raw["label"]))}
    for data, collate_fn in [
        (hf.reviews, None),
        (hf.reviews.remove_columns("attention_mask").with_format("torch"), None),
        (list(hf.reviews), collator),
        (DataLoader(hf.reviews, batch_size=4, collate_fn=collator), None),
        (hf.reviews, hf.t.DataCollatorWithPadding(hf.tokenizer, pad_to_multiple_of=8)),
        (hf.raw, tokenise),
        ((padded, padded["labels"]), None),
    ]:
        certificate = nn.certify(model, data, collate_fn=collate_fn, **HELD_OUT)
        assert certificate.train_loss == pytest.approx(error_alone(model, hf.reviews))
    assert type(certificate.predictor) is type(model)


def test_a_lora_classifier_has_weights_drawn_for_each_example_of_a_ragged_batch(hf, tmp_path):
    model, collator = lora(hf), hf.t.DataCollatorWithPadding(hf.tokenizer)
    calls = []
    model.register_forward_pre_hook(lambda _, args, kwargs: calls.append(kwargs), with_kwargs=True)
    certificate = nn.certify(model, hf.reviews, collate_fn=collator, batch_size=16, **QUICK)
    assert certificate.details["sampling"] == "per-example weights and local reparameterisation"
    assert {key for call in calls for key in call} == {"input_ids", "attention_mask"}
    assert max(len(call["input_ids"]) for call in calls if torch.is_tensor(call["input_ids"])) == 16  # not in a trace
    assert any("lora_B" in name for name in certificate.weights.posterior.mean)

    batch = hf.tokenizer(["good film " * 20, "bad"], padding=True, return_tensors="pt")
    assert certificate.predictor(batch).shape == (2, 2)
    certificate.weights.save(tmp_path / "w.safetensors")
    weights = nn.Weights.load(tmp_path / "w.safetensors", model)
    assert nn.remeasure(certificate, weights, hf.reviews, progress=False).kl == certificate.kl


@pytest.mark.parametrize("kind", ["single-draw", "recursive"])
def test_the_other_kinds_take_a_lora_classifier(hf, kind):
    certificate = nn.certify(lora(hf), hf.reviews, kind=kind, **QUICK)
    if kind == "single-draw":
        bound = hf.reviews.select(certificate.weights.split[1].tolist())
        assert certificate.train_loss == pytest.approx(error_alone(certificate.predictor, bound))
    else:
        assert len(certificate.stages) > 1


def test_a_frozen_transformer_is_cut_off_from_its_head(hf):
    model = bert(hf)
    model.distilbert.requires_grad_(False)
    examples = read_examples("data", hf.reviews, torch.float32, model=model)
    cut = cut_backbone(model, examples)
    features = cut.features(examples)
    assert features.x.shape == (32, 8)
    certificate = nn.certify(model, hf.reviews, **QUICK)
    batch = hf.tokenizer(["good film", "bad"], padding=True, return_tensors="pt")
    assert torch.equal(pickle.loads(pickle.dumps(certificate)).predictor(batch), certificate.predictor(batch))


def test_a_language_model_is_scored_on_its_tokens_and_keeps_no_cache(hf):
    model, calls = gpt(hf), []
    data = hf.reviews.remove_columns("label")
    pairs = zip(logits_alone(model, data), data["input_ids"], strict=True)
    expected = np.mean([float(next_token_error(scores[None], torch.tensor([tokens]))) for scores, tokens in pairs])
    model.register_forward_hook(lambda _, args, outputs: calls.append(outputs.keys()))
    collator = hf.t.DataCollatorForLanguageModeling(hf.tokenizer, mlm=False)
    certificate = nn.certify(model, data, collate_fn=collator, loss=next_token_error, **HELD_OUT)
    assert certificate.train_loss == pytest.approx(expected)
    labelled = data.add_column("labels", list(data["input_ids"]))
    estimate = nn.estimate_risk(nn.Gaussian(model, 1e-5), labelled, slack=0.2, loss=next_token_error, seed=0)
    assert (estimate.mean, estimate.path) == (pytest.approx(expected, abs=0.01), "per-example weights")
    assert {key for keys in calls for key in keys} == {"logits"}


def test_left_padding_is_refused_until_the_positions_are_given(hf):
    model, tokenizer = gpt(hf, "ForSequenceClassification", pad_token_id=0), copy.deepcopy(hf.tokenizer)
    tokenizer.padding_side = "left"

    def with_positions(items):
        batch = tokenizer([item["text"] for item in items], padding=True, return_tensors="pt")
        return {**batch, "position_ids": (batch["attention_mask"].cumsum(dim=1) - 1).clamp_min(0)}

    with pytest.raises(Refused, match="changes when it is padded"):
        nn.certify(model, hf.reviews, collate_fn=hf.t.DataCollatorWithPadding(tokenizer), **HELD_OUT)
    for collate_fn in (with_positions, None):
        certificate = nn.certify(model, hf.reviews, collate_fn=collate_fn, **HELD_OUT)
        assert certificate.train_loss == pytest.approx(error_alone(model, hf.reviews))


def test_a_collator_that_masks_at_random_is_refused(hf):
    data, collator = hf.reviews.remove_columns("label"), hf.t.DataCollatorForLanguageModeling(hf.tokenizer)
    with pytest.raises(Refused, match="Masking at random"):
        nn.certify(bert(hf, "MaskedLM"), data, collate_fn=collator, loss=next_token_error, **HELD_OUT)


def test_string_labels_follow_the_models_own_names(hf):
    model, collator = bert(hf, id2label={0: "POSITIVE", 1: "NEGATIVE"}), hf.t.DataCollatorWithPadding(hf.tokenizer)
    names = [["positive", "negative"][y] for y in hf.reviews["label"]]
    data = hf.reviews.remove_columns("label").add_column("label", names)
    certificate = nn.certify(model, data, collate_fn=collator, **HELD_OUT)
    assert certificate.details["classes"] == '["POSITIVE", "NEGATIVE"]'
    assert certificate.train_loss == pytest.approx(error_alone(model, hf.reviews))
    assert nn.certify(bert(hf), data, **HELD_OUT).details["classes"] == '["negative", "positive"]'
    with pytest.raises(ValueError, match="not one of the classes"):
        nn.certify(bert(hf, id2label={0: "bad", 1: "good"}), data, **HELD_OUT)
    with pytest.warns(UserWarning, match="align_labels_with_mapping"):
        nn.certify(model, data.class_encode_column("label"), **HELD_OUT)


def test_a_dataset_that_cannot_be_certified_says_why(hf):
    for data, error, message in [
        (hf.raw, ValueError, "tokenise them first"),
        (hf.datasets.DatasetDict(test=hf.reviews), TypeError, r"one of its splits, \['test'\]"),
        (hf.reviews.to_iterable_dataset(), TypeError, "has a length"),
        (hf.reviews.select([3, 1, 3]), Refused, r"examples \[3\] more than once"),
    ]:
        with pytest.raises(error, match=message):
            nn.certify(bert(hf), data, **HELD_OUT)
