"""Kernels for similarity maps."""
