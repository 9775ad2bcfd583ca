"""Kernels for GLA and random swap."""
