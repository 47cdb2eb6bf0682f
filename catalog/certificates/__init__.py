"""The certificate: how it is planned, issued, stored and verified."""

from .admission import Charge
from .budget import equal_share
from .contradiction import contradiction, warn_if_contradicted
from .issuing import best_of
from .monte_carlo import Estimate, training_loss_bound
from .plan import AnyBound, AnyPlan, Plan, make_plan, plans_in
from .record import Detail, confidence, rounded_up
from .verification import TOLERANCE, Verdict

__all__ = [
    "TOLERANCE",
    "AnyBound",
    "AnyPlan",
    "Charge",
    "Detail",
    "Estimate",
    "Plan",
    "Verdict",
    "best_of",
    "confidence",
    "contradiction",
    "equal_share",
    "make_plan",
    "plans_in",
    "rounded_up",
    "training_loss_bound",
    "warn_if_contradicted",
]
