"""Kernels for the subset search."""
