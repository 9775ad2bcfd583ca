# From the classes' summed unit vectors to weighted sums over pairs. A class's cosines add up to
# (|sum u|**2 - z) / 2, where z counts its non-zero rows, and those between two classes to the
# product of their sums. Squared cosines follow in the same way from the sums of uu'.

from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.screen_math cimport (
    CLOSING_ROUNDINGS, DIRECTION_ROUNDINGS, ROUNDING, pearson_bound
)
from simmap._kernels.simd cimport f32_abs, f32_splat, f32_sqrt, f32v


cdef enum:
    LARGEST_SIZE = 32
    MOST_MOMENTS = 528  # the distinct entries of uu' at that size

cdef struct Pairs:
    f32v within
    f32v between
    f32v squares  # the squared sums behind those two, all taken positive

cdef struct Margins:
    float drift  # a class's sum is off by at most this times its size
    float most_squares  # what `Pairs.squares` is when all rows are equal
    float within_offset
    float between_offset


cdef inline int class_size(const Problem* problem, int c) noexcept nogil:
    return problem.class_starts[c + 1] - problem.class_starts[c]


cdef inline int largest_class(const Problem* problem) noexcept nogil:
    cdef int c, largest = 0
    for c in range(problem.n_classes):
        if class_size(problem, c) > class_size(problem, largest):
            largest = c
    return largest


cdef inline Margins class_margins(
    const Problem* problem, double n_additions, int n_terms, double unit_error
) noexcept nogil:
    """For class sums whose `n_terms` entries each pass through up to `n_additions` roundings."""
    cdef double size, everyone = 0, squares = 0
    cdef int c
    for c in range(problem.n_classes):
        size = class_size(problem, c)
        everyone += problem.across[c] * size
        squares += (problem.within[c] + problem.across[c] ** 2) * size * size
    squares += everyone * everyone
    # A term holds up to two coordinates. Each class is weighed and added, and each term squared and
    # added. Then (1 + e)**n - 1 is under ne(1 + 2ne).
    cdef double drift = ROUNDING * (
        n_additions + 2 * DIRECTION_ROUNDINGS + 2 * problem.n_classes + 2 * n_terms
    )
    drift = drift * (1 + 2 * drift) + unit_error
    # The second-order term of `absolute_bound`, and the rounding of its sums over the classes.
    cdef double fixed = drift * drift * squares + (
        (problem.n_classes + CLOSING_ROUNDINGS) * ROUNDING * (squares + problem.far)
    )
    return Margins(
        drift, squares, problem.within_share - fixed, (problem.far - 1) * problem.between_share
    )


cdef inline f32v _squared_length(const f32v* terms, int size, bint is_matrix) noexcept nogil:
    """Of a vector, or of a symmetric matrix given by its lower triangle."""
    cdef f32v total = f32_splat(0), off_diagonal = f32_splat(0)
    cdef int a, b, row
    for a in range(size):
        row = a * (a + 1) // 2 if is_matrix else 0
        total += terms[row + a] * terms[row + a]
        if is_matrix:
            for b in range(a):
                off_diagonal += terms[row + b] * terms[row + b]
    return total + off_diagonal + off_diagonal if is_matrix else total


cdef inline void add_class(
    Pairs* pairs, f32v* everyone, const f32v* sums, f32v n_nonzero, const Problem* problem, int c,
    int size, bint is_matrix,
) noexcept nogil:
    cdef float within = problem.within[c], across = problem.across[c], half = 0.5
    cdef f32v squares = _squared_length(sums, size, is_matrix)
    cdef int term
    pairs.within += (half * within) * (squares - n_nonzero)
    pairs.between -= (half * across * across) * squares
    pairs.squares += (within + across * across) * squares
    for term in range(size * (size + 1) // 2 if is_matrix else size):
        everyone[term] += across * sums[term]


cdef inline void end_classes(
    Pairs* pairs, const f32v* everyone, int size, bint is_matrix
) noexcept nogil:
    cdef f32v squares = _squared_length(everyone, size, is_matrix)
    pairs.between += f32_splat(0.5) * squares
    pairs.squares += squares


cdef inline f32v absolute_bound(const Margins* margins, const Pairs* cosines) noexcept nogil:
    # Within classes the error is the map itself. Between them, the mean of |map - far| is at least
    # |mean map - far|, and equal to it when the map never passes `far`.
    # With a sum S off by drift * size, |S|**2 / 2 is off by drift * size * |S| and a second-order
    # term; Cauchy-Schwarz over the classes gives the margin.
    return (
        margins.within_offset - cosines.within + f32_abs(margins.between_offset + cosines.between)
        - margins.drift * f32_sqrt(margins.most_squares * cosines.squares)
    )


cdef inline float _mean_margin(const Margins* margins) noexcept nogil:
    """How far the mean cosine may be off: as in `absolute_bound`, with |S| at its largest."""
    return margins.drift * (1 + margins.drift) * margins.most_squares


cdef inline f32v class_covariance(
    const Problem* problem, const Margins* margins, const Pairs* cosines
) noexcept nogil:
    """The most that the map's covariance with the standardized target can be."""
    return f32_splat(1 / problem.target_sd) * (
        f32_splat(problem.between_share) * cosines.within
        - f32_splat(problem.within_share) * cosines.between + _mean_margin(margins)
    )


cdef inline f32v correlation_bound(
    const Problem* problem, const Margins* margins, const Pairs* cosines, const Pairs* squared,
    f32v most_covariance,
) noexcept nogil:
    # The mean squared cosine, whose terms hold two unit vectors each, is off by twice the mean's
    # margin. The variance adds the squared mean's error, margin * (2 + margin).
    cdef float margin = _mean_margin(margins)
    cdef f32v mean = cosines.within + cosines.between
    cdef f32v variance = squared.within + squared.between - mean * mean
    cdef f32v doubt = f32_splat(margin * (4 + 2 * margin))
    return pearson_bound(problem, most_covariance, variance - doubt, variance + doubt)
