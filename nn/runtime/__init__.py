"""Devices, random streams, processes and files of tensors."""
