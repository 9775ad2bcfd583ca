# Lets Cython resolve `from simmap cimport capi`.
