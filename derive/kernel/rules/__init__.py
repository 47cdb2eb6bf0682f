"""The rules that combine, instantiate and pay for theorems. They know nothing of learning."""
