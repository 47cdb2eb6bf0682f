"""Random-subset bounds for a network that ordinary SGD trains on a random half of a supersample."""

from .experiment import study
from .networks import lenet5, mlp
from .results import Study
from .rows import Outcome, Row

__all__ = ["Outcome", "Row", "Study", "lenet5", "mlp", "study"]
