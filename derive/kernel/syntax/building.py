"""Building a term from its parts, without believing sympy about the sign of a constant.

sympy simplifies |x|, √(x²) and exp(x) by the sign of x. It finds the sign of a constant sum from a few digits, which
can be wrong where the sum cancels. So it is not left to remove the bars from a sum, and before it is given any other
such function, intervals confirm those digits. It makes no constants of its own by setting a symbol to 0: see `Node`.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

import sympy

from .intervals import enclose, iv
from .nodes import CACHE_SIZE, Refused, Term, children, key
from .printing import show

NEAR_ONE = 2.0**-4
MOST_CANCELLATION = 2.0**-12  # the least that a sum may be of its largest term
TOLERANCE = 2.0**-3  # relative, for an estimate of two digits


def log(argument: Term) -> Term:
    """The logarithm. sympy takes that of a constant near 1 for 0, so there it is a difference of two others."""
    argument = confirmed(sympy.S(argument))
    if argument == 1 or not _is_near_one(argument):
        return sympy.log(argument)
    if enclose(argument).delta.b > NEAR_ONE:
        raise _unreliable(argument)
    if argument.is_Rational:
        return sympy.log(argument.p) - sympy.log(argument.q)
    return sympy.log(2 * argument) - sympy.log(2)


def _is_near_one(term: Term) -> bool:
    try:
        return bool(term.is_number and abs(enclose(term) - 1).a < NEAR_ONE)
    except ArithmeticError:  # it is no real number, and is refused where it is admitted
        return False


def exp(argument: Term) -> Term:
    """The exponential. sympy writes exp(c log b) as b^c, which may be a root, so `power` takes those summands."""
    powers, others = [], []
    for summand in sympy.Add.make_args(confirmed(argument)):
        logs = [factor for factor in sympy.Mul.make_args(summand) if isinstance(factor, sympy.log)]
        if len(logs) == 1 and (scale := summand / logs[0]).is_number:
            powers.append(power(logs[0].args[0], scale))
        else:
            others.append(summand)
    # sympy takes long to find that it can do nothing with a sum of multiples of symbols.
    is_plain = bool(others) and all(any(x.is_Symbol for x in sympy.Mul.make_args(summand)) for summand in others)
    return sympy.Mul(sympy.exp(sympy.Add(*others), evaluate=not is_plain), *powers)


def sqrt(argument: Term) -> Term:
    return power(argument, sympy.S.Half)


def absolute(term: Term) -> Term:
    """|term|. sympy is not asked for the sign of a sum or a log, so only the normal form removes its bars.

    Of |a - b| and |b - a| it is the one with the lesser key, so that the choice does not depend on how a and b print.
    """
    factors = sympy.Mul.make_args(term)
    plain = sympy.Abs(sympy.Mul(*(factor for factor in factors if not _is_signed_by_estimate(factor))))
    rest = sympy.Mul(*filter(_is_signed_by_estimate, factors))
    if rest == 1:
        return plain
    if isinstance(plain, sympy.Abs):
        plain, rest = sympy.S.One, rest * plain.args[0]
    return plain * sympy.Abs(min(rest, -rest, key=key) if rest.is_Add else rest, evaluate=False)


def power(base: Term, exponent: Term) -> Term:
    """base^exponent. A root of an even power holds an absolute value, which sympy would take by its own sign."""
    if exponent.is_Integer:
        return base**exponent
    factors = sympy.Mul.make_args(confirmed(base))
    even = [x for x in factors if x.is_Pow and x.exp.is_even and _is_signed_by_estimate(x.base)]
    rest = sympy.Mul(*(x for x in factors if x not in even)) ** confirmed(exponent)
    return sympy.Mul(rest, *(absolute(x.base) ** (x.exp * exponent) for x in even))


def _is_signed_by_estimate(term: Term) -> bool:
    """sympy signs a sum or a log by estimating the constants in it."""
    return bool(term.has(sympy.Add, sympy.log))


def applied(function: Any, arguments: tuple[Any, ...]) -> Any:
    """A function of sympy's, or a kind of node or record, at these arguments."""
    ours: dict[Any, Callable[..., Term]] = {sympy.Pow: power, sympy.exp: exp, sympy.log: log, sympy.Abs: absolute}
    return ours.get(function, function)(*arguments)


@lru_cache(CACHE_SIZE, typed=True)
def confirmed(term: Term) -> Term:
    """The same term, once intervals agree with sympy on each constant sum and logarithm in it."""
    for part in term.args:
        confirmed(part)
        if term.is_number and not (term.is_Add or term.is_Mul):
            _require_little_cancellation(part)
    constant = sympy.Add(*(x for x in term.args if x.is_number)) if term.is_Add else term
    is_estimated = constant.is_number and isinstance(constant, sympy.Add | sympy.log)
    if is_estimated and not _is_estimated_rightly(constant):
        raise _unreliable(constant)
    return term


def _require_little_cancellation(argument: Term) -> None:
    """Inside a function, sympy gives a sum only some 20 further bits, and then claims digits that the sum has lost.

    Any sum that sympy itself makes of such a function can be wrong, so confirming those in the term is not enough.
    """
    for total in sympy.Mul.make_args(argument):
        with suppress(ArithmeticError):  # as in _is_near_one
            if total.is_Add and abs(enclose(total)).a < MOST_CANCELLATION * max(abs(enclose(x)).b for x in total.args):
                raise _unreliable(total)


def _unreliable(constant: Term) -> Refused:
    return Refused(f"the sign of {show(constant)} cannot be found reliably; simplify it, or use a parameter")


def _is_estimated_rightly(constant: Term) -> bool:
    """A right sign is not enough: sympy also signs rearrangements of a sum, which change a wild estimate."""
    try:
        value = enclose(constant)
    except ArithmeticError:  # as in _is_near_one
        return True
    estimate = constant.evalf(2)
    if estimate.is_Float and estimate._prec == 1:  # sympy knows that it has no digit, and claims no sign
        return True
    if not estimate.is_Float or not (value.a > 0 or value.b < 0):
        return constant.is_positive is None and constant.is_negative is None
    return bool(abs(iv.mpf(estimate.num) / value - 1).b < TOLERANCE)


def rebuild(thing: Any, change: Callable[[Any], Any]) -> Any:
    """The same kind of thing, with `change` applied to each child."""
    old = children(thing)
    new = tuple(map(change, old))
    if all(a is b for a, b in zip(old, new, strict=True)):
        return thing
    return new if isinstance(thing, tuple) else applied(type(thing), new)
