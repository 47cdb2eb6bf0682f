"""Networks and training schedules for the standard data sets."""
