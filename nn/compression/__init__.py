"""Networks that are decoded from a short message: the message, its subspace, and the training that finds it."""
