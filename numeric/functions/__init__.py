"""The declared functions, on arrays, tensors and intervals."""
