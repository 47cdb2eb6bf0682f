"""The code of a message: it gives back what was written, and no word is the beginning of another."""

import math
import random
from collections import Counter
from fractions import Fraction
from itertools import pairwise, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from genbounds.catalog.certificates import MOST_BITS, read_word
from genbounds.derive import Refused
from genbounds.nn.compression.message import Message

entries = st.lists(st.integers(-2, 2) | st.integers(-40, 40), max_size=60).map(tuple)
variants = st.integers(0, 2**32 - 2)
messages = st.builds(Message, variant=variants) | st.builds(
    Message, entries.filter(bool), st.integers(-300, 300), entries, variants
)
seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def is_word(bits):
    try:
        read_word(bits)
    except Refused:
        return False
    return True


@seeded
@given(messages)
def test_a_message_is_read_as_it_was_written(message):
    assert Message.read(message.bits(), most_entries=60) == message


@seeded
@given(messages, st.text("01", min_size=1, max_size=8), st.floats(0, 1, exclude_max=True))
def test_no_beginning_and_no_extension_of_a_word_is_a_word(message, more, share):
    bits = message.bits()
    assert not any(map(is_word, [bits + more, bits[:-1], bits[: int(share * len(bits))]]))


def test_all_the_short_words_obey_krafts_inequality_and_none_is_wasted():
    texts = ("".join(bits) for length in range(14) for bits in product("01", repeat=length))
    words = sorted(filter(is_word, texts))
    assert not any(longer.startswith(word) for word, longer in pairwise(words))
    assert Fraction(1, 2) < sum(Fraction(1, 2 ** len(word)) for word in words) < 1
    assert [Message.read(word, most_entries=64).bits() for word in words] == words


def test_a_word_by_hand():
    # The variant 1; three coordinates, of which two are not zero, at the first and the last place; one of those is
    # above 1, the second; that one is not above 2; their signs; the step -1; no offsets.
    parts = "010", "00100", "10", "10", "10", "0", "0", "01", "010", "1"
    assert Message((1, 0, -2), step=-1, variant=1).bits() == "".join(parts)


def test_a_long_message_is_within_a_few_bits_of_its_entropy():
    rng = random.Random(0)
    coordinates = tuple(round(rng.gauss(0, 0.8)) for _ in range(3000))
    entropy = -sum(count * math.log2(count / 3000) for count in Counter(coordinates).values())
    bits = Message(coordinates).bits()
    assert entropy < len(bits) < entropy + 60
    assert Message.read(bits, most_entries=3000).coordinates == coordinates


@pytest.mark.parametrize(
    ("bits", "reason"),
    [
        (None, "zeros and ones"),
        (11, "zeros and ones"),
        ("1 1", "zeros and ones"),
        ("1" * (MOST_BITS + 1), "at most 131,072"),
        ("", "ends too soon"),
        ("110", "1 bits follow"),
        ("0" * 32 + "1" * 34, "over 32 binary digits"),
        # Half of 2³¹ entries are said to be large. Counting their subsets would take for ever.
        ("1" + "0" * 31 + "1" + "0" * 31 + "1" + "0" * 99, "ends too soon"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_is_no_word_is_refused(bits, reason):
    with pytest.raises(Refused, match=reason):
        read_word(bits)


def test_a_few_bits_cannot_ask_for_a_vast_vector():
    zeros = "1" + "0" * 31 + "1" + "0" * 31 + "0" * 31 + "11"
    assert read_word(zeros).coordinates.length == 2**31 - 1
    with pytest.raises(ValueError, match="more than these 100 trained weights"):
        Message.read(zeros, most_entries=100)
