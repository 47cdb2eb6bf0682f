"""What the tests of derive share."""

import numpy as np
import pytest

from genbounds.derive import Fact, Refused, check
from genbounds.derive.checking.labelled_arrays import combine
from genbounds.derive.kernel.algebra.normal_form import same
from genbounds.derive.kernel.syntax.terms import as_term


def refused(message):
    return pytest.raises(Refused, match=message)


def forge(fact, **changes):
    """A fact that the kernel never proved."""
    forged = object.__new__(Fact)
    vars(forged).update(vars(fact), **changes)
    return forged


def holds(fact, worlds=24, least=4):
    """Every step holds in every world, and at least `least` of the worlds meet its assumptions."""
    meaningful = check(fact, worlds).meaningful
    assert min(meaningful.values()) >= least, meaningful


def states(fact, lhs, rhs):
    assert same(fact.lhs, as_term(lhs)), fact
    assert same(fact.rhs, as_term(rhs)), fact


def statement(fact):
    return fact.setting, fact.lhs, fact.rhs, fact.events, fact.conditions, fact.finite, fact.premises


def agree(world, a, b):
    """Whether b has the value of a, wherever that is finite."""
    with np.errstate(all="ignore"):
        close = combine(lambda x, y: ~np.isfinite(x) | np.isclose(x, y, rtol=1e-6, atol=1e-6), world(a), world(b))
    return bool(close.values.all())
