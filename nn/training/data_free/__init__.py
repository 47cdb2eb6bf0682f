"""A posterior and its prior, learnt together around weights that have seen no data."""
