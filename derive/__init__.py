"""Compose lemmas into bounds. Only the rules in `derive.kernel` can make a `Fact`."""

from sympy import exp, log, sqrt

from .arguments import chernoff_kl, mcdiarmid, monte_carlo
from .checking import Counterexample, check
from .definitions import guard, let, named
from .display.terms import install as _print_terms_in_our_notation
from .exponential import chernoff, tilt, to_average, to_pac_bayes, to_single_draw
from .given import cite, cumulant_bound, lemma, suppose
from .kernel.classes import contraction, count_patterns, sauer
from .kernel.declared import declare_setting
from .kernel.differences import bounded_differences
from .kernel.fact import Fact
from .kernel.measures import (
    change_of_measure,
    data_processing,
    decouple,
    donsker_varadhan,
    event_kl,
    hoelder,
    jensen,
    radon_nikodym,
    supremum,
)
from .kernel.moments import (
    bernoulli_moment,
    cdf_inversion,
    hoeffding,
    maurer,
    square_moment,
    tensorize,
    variance_moment,
)
from .kernel.scalars import (
    am_gm,
    bennett,
    coin_fast_rate,
    invert,
    kl_variational,
    pinsker,
    refined_pinsker,
    tangent,
    unexpected,
)
from .kernel.sequences import gaussian_integral, ville
from .kernel.settings import HoldOut, RandomSubset, Standard
from .kernel.structure import Refused
from .kernel.symmetry import held_out, rademacher_signs, replace_one, sign, stability, swap, symmetrization
from .kernel.tails import from_probability, markov, to_probability, union_over_splits
from .notation import latex, text
from .serial import record, replay
from .tactics import algebra
from .vocabulary import (
    KL,
    E,
    P,
    binomial_cdf,
    ceiling,
    class_of,
    density,
    gaussian,
    growth,
    indicator,
    information,
    information_in,
    kl,
    log_ratio,
    loss,
    maximum,
    minimum,
    prediction,
    rademacher,
    sensitivity,
    sup,
    total,
    uniform,
    vc_dimension,
    weight,
)
from .worlds import World

_print_terms_in_our_notation()

__all__ = [  # noqa: RUF022 (grouped by subject)
    # Facts and settings
    "Fact",
    "Refused",
    "Standard",
    "RandomSubset",
    "HoldOut",
    "declare_setting",
    # Terms
    "E",
    "P",
    "KL",
    "kl",
    "information",
    "information_in",
    "loss",
    "log_ratio",
    "rademacher",
    "rademacher_signs",
    "sign",
    "indicator",
    "binomial_cdf",
    "sup",
    "uniform",
    "total",
    "density",
    "maximum",
    "minimum",
    "ceiling",
    "prediction",
    "growth",
    "vc_dimension",
    "class_of",
    "weight",
    "sensitivity",
    "stability",
    "gaussian",
    "let",
    "named",
    "guard",
    "exp",
    "log",
    "sqrt",
    "text",
    "latex",
    # Trusted lemmas
    "donsker_varadhan",
    "change_of_measure",
    "data_processing",
    "event_kl",
    "hoelder",
    "jensen",
    "supremum",
    "markov",
    "from_probability",
    "hoeffding",
    "square_moment",
    "maurer",
    "bernoulli_moment",
    "bounded_differences",
    "cdf_inversion",
    "tensorize",
    "held_out",
    "symmetrization",
    "algebra",
    "am_gm",
    "coin_fast_rate",
    "invert",
    "kl_variational",
    "pinsker",
    "refined_pinsker",
    "tangent",
    "bennett",
    "unexpected",
    "variance_moment",
    "radon_nikodym",
    "decouple",
    "to_probability",
    "union_over_splits",
    "swap",
    "replace_one",
    "count_patterns",
    "sauer",
    "contraction",
    "gaussian_integral",
    "ville",
    # What is taken as given
    "suppose",
    "cite",
    "cumulant_bound",
    "lemma",
    # Derived arguments
    "tilt",
    "to_average",
    "to_pac_bayes",
    "to_single_draw",
    "chernoff",
    "chernoff_kl",
    "mcdiarmid",
    "monte_carlo",
    # Storing and checking
    "record",
    "replay",
    "check",
    "Counterexample",
    "World",
]
