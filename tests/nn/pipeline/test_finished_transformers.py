"""Finished models of transformers and peft, in tiny random configurations."""

import pytest
import torch
from safetensors import safe_open
from torch.nn.utils.rnn import pad_sequence

from genbounds import nn
from genbounds.nn.runtime.randomness import Stream

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*quantiz")
TEXTS = [[1 + (7 * row + step) % 19 for step in range(2 + row % 5)] for row in range(12)]
ITEMS = [{"input_ids": text, "attention_mask": [1] * len(text), "label": text[0] % 2} for text in TEXTS]


def certify(model, data=ITEMS, **arguments):
    return nn.certify(model, data, prior_fraction=0, kind="held-out", progress=False, **arguments)


def classifier(seed=0):
    from transformers import DistilBertConfig, DistilBertForSequenceClassification

    config = DistilBertConfig(vocab_size=20, dim=8, n_layers=1, n_heads=2, hidden_dim=8, initializer_range=0.3)
    with Stream(seed).as_global():
        return DistilBertForSequenceClassification(config)


def padded(side="right"):
    ids = pad_sequence([torch.tensor(text) for text in TEXTS], batch_first=True, padding_side=side)
    return {"input_ids": ids, "attention_mask": (ids > 0).long()}


def in_file(path):
    with safe_open(path, "pt") as file:
        return [name for name in file.keys() if name.startswith("model/")]  # noqa: SIM118


def test_a_pretrained_model_is_left_out_of_its_file(tmp_path):
    certificate = certify(classifier())
    certificate.weights.save(path := tmp_path / "w.safetensors")
    assert in_file(path) == []
    assert nn.remeasure(certificate, nn.Weights.load(path, classifier()), ITEMS).value == certificate.value
    with pytest.raises(ValueError, match=r"differs in \['classifier.weight'"):
        nn.Weights.load(path, classifier(seed=1))


def test_adapters_load_onto_their_base_under_a_new_random_head(tmp_path):
    from peft import LoraConfig, get_peft_model

    def adapted(base):
        base.classifier.reset_parameters()  # as from_pretrained does for a checkpoint that has no head
        adapters = LoraConfig(task_type="SEQ_CLS", r=1, target_modules=["v_lin"], init_lora_weights=False)
        return get_peft_model(base, adapters)

    certificate = certify(adapted(classifier()))
    certificate.weights.save(path := tmp_path / "w.safetensors")
    assert all("lora" in name or "classifier" in name or "position_ids" in name for name in in_file(path))
    loaded = nn.Weights.load(path, adapted(classifier())).network
    assert torch.equal(loaded(**padded()).logits, certificate.predictor(**padded()).logits)
    with pytest.raises(ValueError, match="not the base model"):
        nn.Weights.load(path, adapted(classifier(seed=1)))


def test_padding_does_not_reach_an_int8_classifier():
    model = torch.ao.quantization.quantize_dynamic(classifier().eval(), {torch.nn.Linear})
    certificate = certify(model)
    alone = torch.cat([model(torch.tensor([text])).logits for text in TEXTS])
    for side in "left", "right":
        assert torch.equal(certificate.predictor(**padded(side)).logits, alone)
    wrong = alone.argmax(dim=1) != torch.tensor([item["label"] for item in ITEMS])
    assert certificate.train_loss == pytest.approx(wrong.double().mean().item())


def test_a_language_model_in_bfloat16_scores_each_text_alone():
    from transformers import GPT2Config, GPT2LMHeadModel

    config = GPT2Config(vocab_size=20, n_embd=8, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
    model, loss = GPT2LMHeadModel(config).bfloat16().eval(), nn.losses.smoothed_log_loss(20)
    items = [{"input_ids": text, "attention_mask": [1] * len(text), "labels": text} for text in TEXTS]
    certificate, texts = certify(model, items, loss=loss), [torch.tensor([text]) for text in TEXTS]
    alone = [model(text).logits.detach() for text in texts]
    losses = torch.cat([loss(logits.float(), text) for logits, text in zip(alone, texts, strict=True)])
    assert certificate.train_loss == pytest.approx(losses.mean().item(), rel=1e-6)
    assert torch.equal(certificate.predictor(**padded("left")).logits[0, -2:], alone[0][0])
