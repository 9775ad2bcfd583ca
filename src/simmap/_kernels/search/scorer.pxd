from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.sorting cimport Keyed


# One thread's room for scoring subsets of one size in float64.
cdef struct Scorer:
    const Problem* problem
    int size
    double* norms
    double* coordinates  # size x samples
    double* centred  # the same
    double* values
    double* targets
    double* weights
    double* class_sums
    Keyed* items
