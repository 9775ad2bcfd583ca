"""The Cython interface has no Python names. See capi.pxd."""
