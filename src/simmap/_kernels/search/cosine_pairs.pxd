# The table of pairs for cosine: each feature's term in a `Form` is at most (sum_g N[f, g])**2.
#
# In a row, f's coordinate of the unit vector is x / sqrt(x**2 + Q), where Q sums the squares of the
# K other features. Its size is convex in Q. So, with y = x**2 + K x_g**2 for each other feature g,
#
#   - it is at most the mean over g of |x| / sqrt(y), by Jensen's inequality, and
#   - at least the mean over g of that function's tangent at any y0, which is linear in y.
#
# The column of coordinates is therefore the mean of K columns, one for each g, that lie between
# these limits. The root of the form's term is a norm of that column, so by the triangle inequality
# N[f, g] may be the largest norm between the limits, divided by K.

from libc.math cimport fabsf, sqrt, sqrtf

from simmap._kernels.search.cosine_form cimport Form
from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.screen_math cimport (
    CLOSING_ROUNDINGS,
    DIRECTION_ROUNDINGS,
    ROUNDING,
    SQUARE_FLOOR,
)
from simmap._kernels.simd cimport (
    ROUGH_ERROR,
    f32_abs,
    f32_rough_rsqrt,
    f32_splat,
    f32_sqrt,
    f32v,
)


cdef enum:
    WIDE = 2  # blocks of partners that share the loads of a feature's cells
    MOST_CLASSES = 64  # more are too small for a table to rule much out

# One value of the table of features. With y = square + x_g**2, which is the y above over K, the
# limits of its coordinate are scaled / sqrt(y) and height - slope * y.
cdef struct Cell:
    float scaled
    float square
    float height
    float slope

# Twice the middles of the limits, and their distances apart, summed over some rows.
cdef struct Limits:
    f32v middle
    f32v width


cdef inline Cell make_cell(float x, float usual_square, int n_others) noexcept nogil:
    """The tangent touches where a partner's square is the usual one."""
    cdef float scaled = x * <float> (1 / sqrt(n_others)), square = scaled * scaled + SQUARE_FLOOR
    cdef float inverse = 1 / (square + usual_square), touching = scaled * sqrtf(inverse)
    return Cell(scaled, square, <float> 1.5 * touching, <float> 0.5 * touching * inverse)


cdef inline Limits _limits(const Cell* cell, f32v partners) noexcept nogil:
    cdef f32v y = partners * partners + cell.square
    cdef f32v inverse = f32_rough_rsqrt(y), inner = f32_splat(cell.height) - y * cell.slope
    return Limits(inverse * cell.scaled + inner, f32_abs(inverse * cell.scaled - inner))


cdef inline float _drift(int n_additions) noexcept nogil:
    """A sum over n rows, of middles or of widths, is off by at most this times (4 n + widths).

    An outer limit is at most 1 in size, and the two parts of an inner one 4 more than the width.
    """
    cdef float drift = ROUNDING * (n_additions + 2 * DIRECTION_ROUNDINGS)
    return drift * (1 + 2 * drift) + ROUGH_ERROR


cdef inline void class_entries(
    const Problem* problem, const Form* form, const Cell* cells, const f32v* partners, f32v* entries
) noexcept nogil:
    """2 K N[f, g], for the feature f of `cells` and WIDE blocks of partners."""
    # With m the classes' middles, w their widths, Q the form's matrix and |e| <= w, the form at
    # m + e is at most m'Qm + 2 w.|Qm| + e'Qe.
    cdef Limits sums[WIDE][MOST_CLASSES]
    cdef Limits own[WIDE]
    cdef Limits row
    cdef f32v everyone, widths, pull, total
    cdef float drift, weight = max(form.total, form.least_total)
    cdef Py_ssize_t i, c, b, n = problem.n_samples, start, end
    for c in range(problem.n_classes):
        start, end = problem.class_starts[c], problem.class_starts[c + 1]
        for b in range(WIDE):
            own[b] = Limits(f32_splat(0), f32_splat(0))
        for i in range(start, end):
            for b in range(WIDE):
                row = _limits(cells + i, partners[b * n + i])
                own[b].middle += row.middle
                own[b].width += row.width
        drift = 2 * _drift(end - start)
        for b in range(WIDE):
            sums[b][c].middle = own[b].middle
            sums[b][c].width = own[b].width + drift * (own[b].width + <float> (4 * (end - start)))
    # The terms may cancel. Their sizes add up to a few times `reach`, and a share of the widths.
    cdef float closing = ROUNDING * (2 * problem.n_classes + CLOSING_ROUNDINGS)
    for b in range(WIDE):
        everyone = widths = total = f32_splat(0)
        for c in range(problem.n_classes):
            everyone += form.row[c] * sums[b][c].middle
            widths += form.row[c] * sums[b][c].width
        for c in range(problem.n_classes):
            row = sums[b][c]
            pull = form.own[c] * row.middle + (weight * form.row[c]) * everyone
            total += row.middle * pull + row.width * (
                f32_splat(2) * f32_abs(pull) + form.own[c] * row.width
            )
        if weight > 0:
            total += weight * widths * widths
        entries[b] = f32_sqrt(total + closing * (f32_splat(16) * total + <float> (64 * form.reach)))


cdef inline void graded_entries(
    const Problem* problem, const Form* form, const Cell* cells, const f32v* partners,
    Limits* running, f32v* entries,
) noexcept nogil:
    """The same for a graded target, taking each of the form's squares at its own largest."""
    cdef Py_ssize_t i, b, n = problem.n_samples
    cdef Limits row, everyone, weighted
    cdef f32v total, term, doubt
    cdef float below, share = 1.0 / n, drift = _drift(n + CLOSING_ROUNDINGS)
    for b in range(WIDE):
        everyone = weighted = Limits(f32_splat(0), f32_splat(0))
        for i in range(n):
            row = _limits(cells + i, partners[b * n + i])
            everyone.middle += row.middle
            everyone.width += row.width
            weighted.middle += form.row[i] * row.middle
            weighted.width += fabsf(form.row[i]) * row.width
            running[i] = everyone
        # The weights' sizes add up to at most the root of `reach`.
        term = f32_abs(weighted.middle) + weighted.width
        term += f32_splat(2 * drift) * (weighted.width + <float> (4 * sqrt(form.reach)))
        total = term * term
        # A split draws on four sums.
        doubt = f32_splat(4 * drift) * (everyone.width + <float> (4 * n))
        for i in range(n - 1):
            below = (i + 1) * share
            term = f32_abs(running[i].middle - below * everyone.middle) + doubt
            term += f32_splat(1 - 2 * below) * running[i].width + below * everyone.width
            total += form.own[i] * term * term
        entries[b] = f32_sqrt(total + drift * total)
