"""Test a claimed bound by searching finite problems for a counterexample."""

from .claims import Claim
from .results import Refutation, SearchResult
from .search import assert_no_counterexample, search_counterexample

__all__ = ["Claim", "Refutation", "SearchResult", "assert_no_counterexample", "search_counterexample"]
