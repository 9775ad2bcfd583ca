"""Kernels for the speech front end."""
