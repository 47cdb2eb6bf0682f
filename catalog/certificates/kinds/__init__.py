"""The kinds of certificate. Each is one class in one module, and importing it here makes it known."""

# In the order in which messages list them.
from .pac_bayes import PacBayesKind  # noqa: I001
from .single_draw import SingleDrawKind
from .held_out import HeldOutKind
from .recursive import RecursiveKind
from .compression import CompressionKind
from .best import BestKind
from .groups import GroupsKind
from .subgroups import SubgroupsKind
from .linear_gibbs import LinearGibbsKind
from .subset_pac_bayes import SubsetPacBayesKind
from .subset_single_draw import SubsetSingleDrawKind
from .subset_population import SubsetPopulationKind
from .subset_study import SubsetStudyKind
from .vote import FirstOrderVoteKind, SecondOrderVoteKind, VoteKind

__all__ = [
    "BestKind",
    "CompressionKind",
    "FirstOrderVoteKind",
    "GroupsKind",
    "HeldOutKind",
    "LinearGibbsKind",
    "PacBayesKind",
    "RecursiveKind",
    "SecondOrderVoteKind",
    "SingleDrawKind",
    "SubgroupsKind",
    "SubsetPacBayesKind",
    "SubsetPopulationKind",
    "SubsetSingleDrawKind",
    "SubsetStudyKind",
    "VoteKind",
]
