"""Networks and training schedules for the standard data sets."""

from .tasks import certify_dataset, network

__all__ = ["certify_dataset", "network"]
