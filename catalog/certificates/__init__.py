"""All that `verify` trusts beyond the kernel and the compiler: the record, its kinds, its budget and its readers.

Nothing here imports a tactic, a family of the catalogue or a plan, and nothing is decided from printed text.
"""

from .admission import CertificateKind
from .budget import Charge, equal_share, fitted_weights
from .contradiction import warn_if_contradicted
from .digits import confidence, rounded_up
from .formats.fields import require_version
from .formats.prefix_code import MOST_BITS, RankedVector, read_word
from .formats.study import FORMAT as STUDY_FORMAT
from .formats.study import VERSIONS as STUDY_VERSIONS
from .formats.study import certify_rows, read_rows
from .issuing import best_of, issue
from .kernel_machine import FORMAT as SVM_FORMAT
from .kernel_machine import GridPoint
from .kinds import CompressionKind, HeldOutKind, LinearGibbsKind, PacBayesKind, RecursiveKind, SingleDrawKind
from .kinds.subset_tail import GAMMAS, LAMS, STDS, WIDENINGS
from .kinds.vote import FirstOrderVoteKind, OutOfBag, SecondOrderVoteKind, VoteKind
from .ranges import UNIT_RANGE, LossRange, from_unit, read_range, to_unit
from .record import Detail
from .studies import PAC_BAYES, SINGLE_DRAW, STUDY_THEOREMS, StudyBudget, TailBounds
from .theorems import admitted, standard_derivations, standard_fact

__all__ = [
    "GAMMAS",
    "LAMS",
    "MOST_BITS",
    "PAC_BAYES",
    "SINGLE_DRAW",
    "STDS",
    "STUDY_FORMAT",
    "STUDY_THEOREMS",
    "STUDY_VERSIONS",
    "SVM_FORMAT",
    "UNIT_RANGE",
    "WIDENINGS",
    "CertificateKind",
    "Charge",
    "CompressionKind",
    "Detail",
    "FirstOrderVoteKind",
    "GridPoint",
    "HeldOutKind",
    "LinearGibbsKind",
    "LossRange",
    "OutOfBag",
    "PacBayesKind",
    "RankedVector",
    "RecursiveKind",
    "SecondOrderVoteKind",
    "SingleDrawKind",
    "StudyBudget",
    "TailBounds",
    "VoteKind",
    "admitted",
    "best_of",
    "certify_rows",
    "confidence",
    "equal_share",
    "fitted_weights",
    "from_unit",
    "issue",
    "read_range",
    "read_rows",
    "read_word",
    "require_version",
    "rounded_up",
    "standard_derivations",
    "standard_fact",
    "to_unit",
    "warn_if_contradicted",
]
