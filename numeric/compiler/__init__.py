"""From the right side of a fact to a function that rounds it to the safe side."""
