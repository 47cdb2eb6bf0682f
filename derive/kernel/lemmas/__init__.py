"""The standard results that the kernel takes on trust. Each holds for any term."""
