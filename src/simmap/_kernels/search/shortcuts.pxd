from simmap._kernels.search.scorer cimport Scorer


# Each scores the subset that is loaded in the scorer.
# Pearson's loss. NaN if the map varies so little that sums would cancel: score its pairs instead.
cdef double cosine_graded(Scorer* scorer) noexcept nogil
cdef double cosine_correlation(Scorer* scorer) noexcept nogil  # against classes
cdef double magnitude_graded(Scorer* scorer) noexcept nogil
# The absolute loss.
cdef double cosine_classes(Scorer* scorer) noexcept nogil
cdef double magnitude_classes(Scorer* scorer) noexcept nogil
