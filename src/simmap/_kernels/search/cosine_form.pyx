"""Turns "the cosine error is at most this" into a test on sums of unit vectors.

The absolute loss is such a form as it stands. Pearson's is 1 - covariance / deviation: the
covariance is one, and the map's deviation has a lower bound that is one.

For that bound, give the rows weights p that add up to 1. Let T = 1 - |mean u|**2 be the variance of
the unit vectors, C their covariance matrix, and d = sum p**2 the weight of the diagonal. Over all
pairs the cosines' variance is at least |C|**2 >= T**2 / size, as C's trace is T. The diagonal's
ones lie T above the mean, and without them the weighted squares are d T**2 / (1 - d) less.
"""

from libc.math cimport INFINITY, fabs, sqrt

from simmap._kernels.runtime cimport allocate
from simmap._kernels.search.problem cimport ABSOLUTE, CLASSES, COSINE, GRADED, PEARSON

# Far more than float64 loses, here or in `exact`; far less than the float32 margins that follow.
cdef double SLACK = 1e-9


cdef bint has_form(const Problem* problem) noexcept nogil:
    if problem.metric != COSINE or problem.unscreenable != NULL or problem.n_pairs == 1:
        return False
    if problem.kind == GRADED:
        return problem.loss == PEARSON and problem.higher >= problem.lower
    return problem.kind == CLASSES and problem.loss in (ABSOLUTE, PEARSON)


cdef void start_form(Form* form, const Problem* problem, Arena* arena) noexcept nogil:
    cdef size_t length = problem.n_classes if problem.kind == CLASSES else problem.n_samples
    form.own = <float*> allocate(arena, 2 * length * sizeof(float))
    form.row, form.goal = form.own + length, -INFINITY


cdef void set_form(Form* form, const Problem* problem, int size, double cutoff) noexcept nogil:
    form.goal = -INFINITY
    if problem.loss == ABSOLUTE:
        _set_absolute(form, problem, cutoff)
    elif cutoff < 1 - SLACK and problem.kind == CLASSES:
        _set_pearson(form, problem, size, 1 - SLACK - cutoff)
    elif cutoff < 1 - SLACK:
        _set_graded(form, problem, size, 1 - SLACK - cutoff)


cdef inline double _members(const Problem* problem, int c) noexcept nogil:
    return problem.class_starts[c + 1] - problem.class_starts[c]


cdef inline double _even_spread(double diagonal, int size) noexcept nogil:
    """The weighted squares off the diagonal are at least this times T**2."""
    return 1.0 / size - diagonal / (1 - diagonal)


cdef void _close_classes(Form* form, const Problem* problem) noexcept nogil:
    cdef double everyone = 0, stretch = 0
    cdef int c
    form.reach = 0
    for c in range(problem.n_classes):
        form.row[c] = problem.across[c]
        # Raising a weight only lets more subsets pass.
        form.own[c] = max(form.own[c], SLACK * problem.across[c] ** 2)
        form.reach += form.own[c] * _members(problem, c) ** 2
        everyone += problem.across[c] * _members(problem, c)
        stretch += <double> form.row[c] * form.row[c] / form.own[c]
    form.reach += fabs(form.total) * everyone * everyone
    # By Cauchy-Schwarz, and pulled in by more than its own rounding.
    form.least_total = -(1 - 1e-6) / stretch


cdef void _set_absolute(Form* form, const Problem* problem, double cutoff) noexcept nogil:
    # The error is at least the mean map within classes, plus `far` less the mean map between them.
    # class_sums.pxd gives both from the classes' sums.
    cdef int c
    form.goal = problem.within_share + (problem.far - 1) * problem.between_share - cutoff
    form.goal -= SLACK * (1 + problem.far)
    form.total = -0.5
    for c in range(problem.n_classes):
        form.own[c] = (problem.within[c] + problem.across[c] ** 2) / 2
        form.goal += problem.within[c] * _members(problem, c) / 2
    _close_classes(form, problem)


cdef void _set_pearson(
    Form* form, const Problem* problem, int size, double correlation
) noexcept nogil:
    # Every pair weighs at least across * across, which is `product` times 2 p p. Pairs within a
    # class weigh more, by `extra` in all. So the map's variance is at least a sum of three squares:
    #
    #   even**2 T**2               as above
    #   uneven**2 (B - fair T)**2  if positive. The variance B between classes lies in `rank`
    #                              directions, and C is the larger for its uneven eigenvalues
    #   split**2 D**2              D is the mean cosine under the extra weights less that under p p
    #
    # The root of that sum is at least the three roots' product with any unit vector. The vector
    # is chosen to be exact for subsets that just reach the correlation, where D is about B.
    cdef int c, _step, n_classes = problem.n_classes, rank = min(n_classes - 1, size)
    cdef double n, everyone = 0, diagonal = 0
    for c in range(n_classes):
        everyone += problem.across[c] * _members(problem, c)
        diagonal += problem.across[c] ** 2 * _members(problem, c)
    diagonal /= everyone * everyone
    if not _even_spread(diagonal, size) > 0:
        return
    cdef double product = everyone * everyone / 2, fair = <double> rank / size
    cdef double extra = 1 - product * (1 - diagonal)
    cdef double even = sqrt(product * _even_spread(diagonal, size))
    cdef double uneven = sqrt(product / rank / (1 - fair)) if rank < size else 0
    cdef double split = sqrt(extra * (1 - extra)) if extra > SLACK else 0
    cdef double on_uneven = 0, on_split = 0, length = even, between = 0
    for _step in range(12):
        on_uneven, on_split = uneven * max(between - fair, 0.0), split * between
        length = sqrt(even * even + on_uneven * on_uneven + on_split * on_split)
        between = min(correlation * length * (1 - 1.0 / n_classes) / problem.target_sd, 1.0)
    # The test is now covariance >= on_t T + on_b B + on_d D.
    cdef double on_b = correlation * uneven * on_uneven / length
    cdef double on_t = correlation * even * even / length - on_b * fair
    cdef double on_d = correlation * split * on_split / length
    cdef double on_within = problem.between_share / problem.target_sd / 2
    cdef double on_between = problem.within_share / problem.target_sd / 2
    cdef double squared, on_extra = on_d / (2 * extra) if split > 0 else 0
    form.total = (on_t + on_b + on_d / (1 - diagonal)) / (everyone * everyone) - on_between
    form.goal = on_t + on_d * diagonal / (1 - diagonal) - SLACK
    for c in range(n_classes):
        n, squared = _members(problem, c), problem.across[c] ** 2
        # A class of one row has no pairs, and its own term cancels against the goal's.
        form.goal += n * (on_within * problem.within[c] - on_extra * (problem.within[c] - squared))
        form.own[c] = (
            on_within * problem.within[c] - on_extra * (problem.within[c] - squared)
            + on_between * squared - on_b * problem.across[c] / everyone / n
        )
    _close_classes(form, problem)


cdef void _set_graded(
    Form* form, const Problem* problem, int size, double correlation
) noexcept nogil:
    # A pair's target is offset + mid (a + b) + apart |a - b|, and |a - b| adds up the gaps between
    # neighbouring scores that lie between the two. With S the sum of u, and w the share of the rows
    # below a gap, the cosines across it add up to w (1 - w) |S|**2 + (1 - 2 w) H.S - |H|**2.
    # All but the last term, and the deviation's bound, make one product S.G with G linear in u,
    # and S.G <= |x S + G / x|**2 / 4 for any x.
    cdef int i, _pass, n = problem.n_samples
    if not _even_spread(1.0 / n, size) > 0:
        return
    cdef const double* positions = problem.positions
    cdef double mid = (problem.higher + problem.lower) / 2
    cdef double apart = (problem.higher - problem.lower) / 2
    cdef double gain = 1 / (2 * problem.n_pairs * problem.target_sd)
    cdef double on_t = correlation * sqrt(_even_spread(1.0 / n, size) / (1 - 1.0 / n))
    cdef double gap, w, linear, above, x = 1, squares = 0, common = 0
    form.goal, form.reach, form.total, form.least_total = on_t - SLACK, 0, 1, 0
    for i in range(n):
        gap, w = positions[min(i + 1, n - 1)] - positions[i], (i + 1.0) / n
        form.own[i] = 2 * apart * gain * gap
        form.reach += form.own[i] * (2 * n * w * (1 - w)) ** 2
        form.goal -= gain * (problem.offset - problem.target_mean + 2 * mid * positions[i])
        common += gap * w * w
    # The first pass finds the x that makes the two parts equally long.
    for _pass in range(2):
        above, w = common, 0
        for i in range(n - 1, -1, -1):
            above += (positions[min(i + 1, n - 1)] - positions[i]) * (1 - 2 * (i + 1.0) / n)
            linear = on_t / n / n - gain * (
                2 * apart * above + problem.offset - problem.target_mean + 2 * mid * positions[i]
            )
            squares += linear * linear
            form.row[i] = (x + linear / x) / 2
            w += fabs(form.row[i])
        x = sqrt(sqrt(squares / n) + SLACK / n / n)
    form.reach += w * w
