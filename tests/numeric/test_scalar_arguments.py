import math
from fractions import Fraction

import numpy as np
import pytest
from matplotlib.figure import Figure

from genbounds.numeric.arguments import integer, number, one_of, positive, probability
from genbounds.numeric.files import save_figure


def test_what_is_allowed_comes_back_as_a_plain_value():
    values = [number("x", Fraction(1, 4)), probability("x", 0, allow_zero=True), integer("x", np.int8(3))]
    assert [(type(x), x) for x in values] == [(float, 0.25), (float, 0), (int, 3)]
    assert one_of("x", "b", {"a": 1, "b": 2}) == "b"


@pytest.mark.parametrize(
    ("error", "call", "message"),
    [
        (TypeError, lambda: number("x", True), r"x must be a number in \(-∞, ∞\), got True"),
        (ValueError, lambda: number("x", math.nan), "got nan"),
        (ValueError, lambda: number("x", 10**5000), "too large for a float"),
        (ValueError, lambda: positive("x", math.inf), r"x must be in \(0, ∞\), got inf"),
        (ValueError, lambda: probability("x", 1, allow_zero=True), r"x must be in \[0, 1\), got 1"),
        (TypeError, lambda: integer("x", 2.0), "x must be an integer of at least 1, got 2.0"),
        (ValueError, lambda: integer("x", 9, maximum=8), "x must be at most 8, got 9"),
        (ValueError, lambda: one_of("x", ["a"], ("a", "b")), r"x must be one of a, b, got \['a'\]"),
    ],
)
def test_a_refusal_names_the_argument_what_is_allowed_and_the_value(error, call, message):
    with pytest.raises(error, match=message):
        call()


def test_a_figure_is_saved_in_the_format_that_its_name_gives(tmp_path):
    save_figure(Figure(figsize=(1, 1)), tmp_path / "a.PNG")
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="must end in .png, .pdf or .svg"):
        save_figure(Figure(), tmp_path / "a.txt")
    assert [path.name for path in tmp_path.iterdir()] == ["a.PNG"]
