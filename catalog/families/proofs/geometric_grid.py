"""A union bound over a geometric grid, so that the parameter of a PAC-Bayes bound may be chosen from the data."""

from ....derive import KL, Fact, algebra, ceiling, exp, let, log, maximum, minimum
from ....derive.kernel import Param, Setting, Term


class GeometricGrid:
    """A PAC-Bayes bound that holds at the points u_j = c^(j - 1 + first_power), j = 1, …, ν, all at once.

    The bound has the form x ≤ a/u + b·u + d, where a and b may depend on the data. So may its best u, which therefore
    cannot be fixed in advance. Each point gets δ/(2ν), so the grid costs δ/2, and ν is the least number of points that
    reaches `top`. The names of the `ratio` c, of ν and of the `complexity` k = KL + ln(2ν/δ) end in the `suffix`.
    """

    def __init__(self, s: Setting, bound: Fact, u: Param, *, suffix: int, first_power: int, top: Term) -> None:
        delta = s.probability()
        self._setting = s
        self._offset = 1 - first_power
        self._j = s.param("j", integer=True)
        self.ratio = s.param(f"c{suffix}", low=1)
        self._size = let(f"ν{suffix}", maximum(1, ceiling(self._position(top))))
        self.complexity = let(f"k{suffix}", KL(s.posterior(), s.prior()) + log(2 * self._size / delta))

        # Pay for a grid of any size in equal shares, and then say what the size is.
        size = s.param("size", integer=True)
        at_every_point = bound.union(self._j, u, self._point(self._j), delta, 1 / size, finite=True)
        at_every_point = at_every_point.at(delta, delta / 2).at(size, self._size)
        self._at_every_point = at_every_point.using(algebra(self.complexity.term, self.complexity))

    def at_first_point(self) -> Fact:
        return self._at_every_point.at(self._j, 1)

    def near(self, within_grid: Fact) -> Fact:
        """From u ≤ top for some u ≥ 1, which may depend on the data: x ≤ a/u + c·b·u + d.

        The next point of the grid lies between u and c·u.
        """
        position = self._position(within_grid.lhs)
        at_next_point = self._at_every_point.at(self._j, maximum(1, ceiling(position)))

        # The union reads an index j as min(j, ν). Bound that from both sides for any position y, and then for ours.
        y = self._setting.param("y", closed=True)
        j = maximum(1, ceiling(y))
        # position ≤ min(j, ν), since the grid reaches `top`.
        not_past_the_end = within_grid.apply(self._position).weaken(self._size)
        rounded_up = algebra(y, j).apply(lambda x: minimum(x, self._size)).at(y, position)
        index_from_below = not_past_the_end.apply(lambda end: minimum(position, end)).using(rounded_up)
        # min(j, ν) ≤ position + 1.
        index_from_above = algebra(minimum(j, self._size), j).weaken(y + 1).at(y, position)

        # So 1/point ≤ 1/u in the term with a, and point ≤ c·u in the term with b.
        bound = at_next_point.using(index_from_below.apply(lambda index: 1 / self._point(index)))
        return bound.using(index_from_above.apply(self._point))

    def _point(self, j: Term) -> Term:
        return exp((j - self._offset) * log(self.ratio))

    def _position(self, u: Term) -> Term:
        """The inverse of `_point`: the index, not always whole, at which the grid passes u."""
        return log(u) / log(self.ratio) + self._offset
