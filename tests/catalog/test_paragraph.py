"""A certificate as a paragraph of Markdown or LaTeX."""

from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import genbounds
from genbounds import catalog
from genbounds.catalog.certificates import rounded_up

DATA = Path(__file__).parents[1] / "data"
SAMPLES = ["certificate_v1_best", "certificate_v2_subgroups", "certificate_v2_compression", "svm_certificate_v2"]
HOSTILE = "a_b_ <script> **c** [d](e) $x$ \\input{f} 50% #1 & é\n# title"


@pytest.mark.parametrize("name", SAMPLES)
def test_the_paragraph_has_the_claim_the_measured_loss_and_every_assumption(name):
    certificate = catalog.load(DATA / f"{name}.json")
    text = certificate.to_markdown()
    assert text.startswith("With probability at least 0.9")
    assert f"is at most **{rounded_up(certificate.value)}" in text
    assert f"loss is {certificate.train_loss:.4g}" in text
    assert all(assumption in text for assumption in certificate.assumptions)
    assert rf"\textbf{{{rounded_up(certificate.value)}" in certificate.to_latex()


@pytest.mark.parametrize(
    ("name", "caveat"),
    [
        ("certificate_v1_assumed", "assuming the lemma"),
        ("certificate_v1_contradicted", "Warning: "),
        ("svm_certificate_v2", "cited and not proved"),
    ],
)
def test_no_caveat_is_lost(name, caveat):
    assert caveat in catalog.load(DATA / f"{name}.json").to_latex()


def test_names_stay_text():
    certificate = genbounds.certify_losses([1.0, 2.0, 0.5], loss_range=(0, 5), name=HOSTILE)
    blocks = MarkdownIt().parse(certificate.to_markdown(model=HOSTILE, data=HOSTILE))
    assert [block.type for block in blocks] == ["paragraph_open", "inline", "paragraph_close"]
    parts = blocks[1].children
    assert [part.type for part in parts if part.type.endswith("_open")] == ["strong_open"]
    assert {part.content for part in parts if part.type == "html_inline"} == {"<span>", "</span>"}

    latex = certificate.to_latex(model=HOSTILE)
    assert latex.isascii()
    assert r"\input" not in latex
    assert latex.count(r"50\% \#1 \&") == 2
    assert "\n" not in latex


def test_a_name_must_be_text():
    with pytest.raises(TypeError, match="model must be text"):
        genbounds.certify_losses([True, False]).to_markdown(model=object())


def test_a_network_and_its_data_are_named_by_default():
    import torch

    x = torch.linspace(-1, 1, 40)[:, None]
    data = x, (x[:, 0] > 0).long()
    certificate = genbounds.nn.certify(torch.nn.Linear(1, 2), data, prior_fraction=0, kind="held-out", progress=False)
    assert "The model is a Linear of 4 parameters." in certificate.to_markdown()
    assert "The data are a sample with the fingerprint " in certificate.to_markdown()
    again = genbounds.nn.remeasure(certificate, certificate.weights, data, progress=False)
    assert again.to_markdown() == certificate.to_markdown()
