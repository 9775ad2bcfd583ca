# The float32 table row by row, for screens that give each subset a lane.

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.screen_math cimport column32
from simmap._kernels.simd cimport F32_LANES


cdef inline size_t row_width(const Problem* problem) noexcept nogil:
    # An odd number of cache lines a row spreads a column over all the cache's sets.
    return ((problem.n_features + F32_LANES + 15) // 16 | 1) * 16


cdef inline float* copy_by_rows(const Problem* problem, Arena* arena) noexcept nogil:
    """Samples x width, then a row of the columns' peaks. A vector of zeros flanks each row."""
    cdef size_t i, feature, n = problem.n_samples, width = row_width(problem)
    cdef float* rows = <float*> allocate(arena, ((n + 1) * width + F32_LANES) * sizeof(float))
    if rows == NULL:
        return NULL
    rows += F32_LANES
    for feature in range(<size_t> problem.n_features):
        for i in range(n):
            rows[i * width + feature] = column32(problem, feature)[i]
        rows[n * width + feature] = problem.peaks[feature]
    return rows
