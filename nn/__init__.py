"""Certificates for torch networks: distributions over weights, training on a bound, and risk estimation."""

from . import datasets as datasets
from . import information as information
from . import losses as losses
from . import recipes as recipes
from . import subsets as subsets
from .estimation.risk import RiskEstimate, estimate_risk
from .laws.divergence import kl
from .laws.gaussian import Gaussian
from .pipeline.api import certify, remeasure
from .pipeline.weights import Weights
from .training.objective import Objective

__all__ = ["Gaussian", "Objective", "RiskEstimate", "Weights", "certify", "estimate_risk", "kl", "remeasure"]
