"""What is settled before the data: the bound, its parameters and the shares of δ. `verify` trusts none of it."""

from .monte_carlo import MonteCarloLoss, training_loss_bound
from .plan import AnyBound, AnyPlan, Plan, make_plan, plans_in
from .preparation import asks_only_for_messages

__all__ = [
    "AnyBound",
    "AnyPlan",
    "MonteCarloLoss",
    "Plan",
    "asks_only_for_messages",
    "make_plan",
    "plans_in",
    "training_loss_bound",
]
