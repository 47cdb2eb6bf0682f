"""The lemmas, trusted and derived, and the tactics with which a derivation starts, as functions that return facts."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

from .derived import scalars as derived
from .fact import Fact, as_fact, lifted
from .kernel.lemmas import (
    betting,
    chain_rules,
    chains,
    class_size,
    coins,
    comparison,
    derivative,
    differences,
    martingales,
    measures,
    moments,
    scalars,
    symmetry,
)
from .kernel.rules import tails
from .kernel.syntax.nodes import Term
from .tactics import assuming, basic, concentration, divergences, extrema, flavours, joint_laws, sampling, sequences

P = ParamSpec("P")
LemmaStatement = tuple[Term, ...] | Fact  # what a user's lemma returns

chernoff_kl = lifted(concentration.chernoff_kl)
mcdiarmid = lifted(concentration.mcdiarmid)
sampled_loss_bound = lifted(concentration.sampled_loss_bound)
monte_carlo = lifted(concentration.monte_carlo)

chernoff = lifted(flavours.chernoff)
tilt = lifted(flavours.tilt)
to_average = lifted(flavours.to_average)
to_pac_bayes = lifted(flavours.to_pac_bayes)
to_single_draw = lifted(flavours.to_single_draw)

duality = lifted(divergences.duality)
kantorovich = lifted(divergences.kantorovich)
renyi_variational = lifted(divergences.renyi_variational)

telescope = lifted(chains.telescope)

cite = lifted(assuming.cite)
cumulant_bound = lifted(assuming.cumulant_bound)
suppose = lifted(assuming.suppose)

contraction = lifted(class_size.contraction)
count_patterns = lifted(class_size.count_patterns)
sauer = lifted(class_size.sauer)

derivative_test = lifted(derivative.derivative_test)

at_most_total = lifted(comparison.at_most_total)
convex_comparison = lifted(comparison.convex_comparison)
without_replacement = lifted(sampling.without_replacement)

bounded_differences = lifted(differences.bounded_differences)

chain_rule = lifted(chain_rules.chain_rule)
information_chain = lifted(chain_rules.information_chain)

change_of_measure = lifted(joint_laws.change_of_measure)
data_processing = lifted(measures.data_processing)
decouple = lifted(measures.decouple)
donsker_varadhan = lifted(joint_laws.donsker_varadhan)
event_kl = lifted(measures.event_kl)
hoelder = lifted(measures.hoelder)
jensen = lifted(joint_laws.jensen)
radon_nikodym = lifted(measures.radon_nikodym)
supremum = lifted(measures.supremum)
infimum = lifted(extrema.infimum)

bernoulli_moment = lifted(moments.bernoulli_moment)
cdf_inversion = lifted(moments.cdf_inversion)
hoeffding = lifted(moments.hoeffding)
maurer = lifted(moments.maurer)
square_moment = lifted(moments.square_moment)
tensorize = lifted(moments.tensorize)
variance_moment = lifted(moments.variance_moment)
variance_of_mean = lifted(moments.variance_of_mean)

am_gm = lifted(derived.am_gm)
bennett = lifted(derived.bennett)
coin_fast_rate = lifted(derived.coin_fast_rate)
kl_fenchel = lifted(derived.kl_fenchel)
pinsker = lifted(derived.pinsker)
refined_pinsker = lifted(derived.refined_pinsker)
tangent = lifted(derived.tangent)
unexpected = lifted(derived.unexpected)

invert = lifted(scalars.invert)
kl_variational = lifted(scalars.kl_variational)

gaussian_integral = lifted(martingales.gaussian_integral)
ville = lifted(martingales.ville)
maximal_wealth = lifted(betting.maximal_wealth)
optimized_betting = lifted(betting.optimized_betting)
coin_comparison = lifted(coins.coin_comparison)
solve_monotone = lifted(sequences.solve_monotone)
to_anytime = lifted(sequences.to_anytime)

held_out = lifted(symmetry.held_out)
replace_one = lifted(symmetry.replace_one)
swap = lifted(symmetry.swap)
symmetrization = lifted(symmetry.symmetrization)

from_probability = lifted(tails.from_probability)
markov = lifted(tails.markov)
to_probability = lifted(tails.to_probability)
union_over_splits = lifted(tails.union_over_splits)

algebra = lifted(basic.algebra)


def lemma(source: str) -> Callable[[Callable[P, LemmaStatement]], Callable[P, Fact]]:
    """Make a lemma of a function that returns (lhs, rhs), and then any terms that must be nonnegative.

    The lemma is assumed, not proved: its name and `source` are shown on every fact and certificate that rests on it. It
    is taken to hold for every value of the parameters and declared laws in its arguments. A function that returns a
    Fact has proved its lemma, and assumes nothing.

    Args:
        source: One line that says where the lemma is proved.

    Returns:
        A decorator. The function that it makes takes the same arguments, and returns a `Fact`.

    Raises:
        TypeError: If the source is left out, or if the function, once called, returns neither a tuple of at least two
            terms nor a fact.

    Example:
        >>> from genbounds import derive
        >>> @derive.lemma("the concavity of the logarithm")
        ... def log_tangent(x):
        ...     return derive.log(x), x - 1
        >>> print(log_tangent(derive.Standard().param("x")).inequality)
        ln(x) ≤ x - 1
    """
    if not isinstance(source, str):
        raise TypeError('a lemma needs its source: write @lemma("where it is proved") above the function')

    def declare(state: Callable[P, LemmaStatement]) -> Callable[P, Fact]:
        @wraps(state)
        def apply(*args: P.args, **kwargs: P.kwargs) -> Fact:
            stated = state(*args, **kwargs)
            return as_fact(assuming.assume_lemma(state.__name__, source, stated, (*args, *kwargs.values())))

        return apply

    return declare
