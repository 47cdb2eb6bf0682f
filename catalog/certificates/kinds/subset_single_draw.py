"""A fact that can certify the loss of one drawn network on the unpicked half of a supersample."""

from __future__ import annotations

from .single_draw import SingleDrawKind
from .subset_tail import SubsetTailKind


class SubsetSingleDrawKind(SubsetTailKind, SingleDrawKind):
    """The measurements of a single draw, in the setting and with the lists of a study."""

    kind = "subset-single-draw"
    subject = "one network, drawn once from a posterior that was learnt on the picked half"
    needed = "a subset-single-draw certificate needs a bound on the loss of the learner's output on the unpicked half"
