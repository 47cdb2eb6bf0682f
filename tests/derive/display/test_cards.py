"""A card is built from terms, facts and numbers, and reads nothing back from printed text."""

from decimal import Decimal

import pytest

from genbounds import derive
from genbounds.derive.display import Card, assumed_lemmas, certificate_card, input_phrase, phrase_text

s = derive.Standard("unit")


@pytest.mark.parametrize(
    ("value", "typeset"),
    [("0.05120", "0.05120"), ("1.5e-7", r"1.5 \times 10^{-7}"), ("1.2e4", r"1.2 \times 10^{4}"), ("inf", r"\infty")],
)
def test_a_certified_value_keeps_its_digits(value, typeset):
    assert rf"\le {typeset} \quad" in certificate_card("risk", Decimal(value), "0.95", [], {}).formula


def test_a_fact_in_a_remark_stands_for_its_inequality():
    fact = derive.tangent(s.risk)
    phrase = ["my_bound: ", fact]
    assert phrase_text(phrase) == "my_bound: L(W) + 1 ≤ exp(L(W))"
    assert r"my&#95;bound: $L(W) + 1 \le \exp" in Card("x", remarks={"bound": [phrase]}).markdown()


def test_an_assumed_lemma_stands_once_and_in_a_warning():
    @derive.lemma("a source")
    def halved(x):
        return x, x / 2

    fact = halved(s.risk)
    ((_, claim),) = assumed_lemmas(fact)
    card = certificate_card("risk", Decimal(1), "0.95", [fact], {"assuming": [[claim], ["no leak"]]})
    assert card.remarks == {"assuming": [["no leak"]]}
    assert "**Assumed, not proved:** the lemma halved" in card.markdown()


def test_an_input_names_its_term_unless_that_repeats_its_name():
    assert phrase_text(input_phrase("train_loss", s.train_loss, "in [0, 1]")) == "train_loss: L̂(W), in [0, 1]"
    assert phrase_text(input_phrase("n", s.n, "an integer")) == "n: an integer"
