"""The cheapest way through a graph of words, given a CTC model's costs for each frame.

Nodes stand between words, and an arc is one spelling of a word. A text read in order is a chain
of nodes; a recogniser is a single node with a loop for each word. Within an arc each letter has
two states, the letter and the blank after it. A state carries the frame at which its word began,
so only nodes need a record for the way back. The caller has checked every size.
"""

import numpy as np

from libc.math cimport INFINITY

from simmap._kernels.runtime cimport Watch, end_watch, should_stop, start_watch

# The first two columns of the costs: a frame without a letter inside a word, and between words.
cdef enum:
    INSIDE = 0
    BETWEEN = 1

# How a node was reached, where not by an arc.
cdef enum:
    STAYED = -1
    SKIPPED = -2

cdef struct State:
    double cost
    int start


cdef inline State cheaper(State a, State b) noexcept nogil:
    return b if b.cost < a.cost else a


cdef inline State advance(
    State* states, const int* letters, Py_ssize_t length, State entry, const float* costs
) noexcept nogil:
    """Move one arc on by a frame, and give its last letter's state."""
    cdef Py_ssize_t at
    cdef State way_in
    # Backwards, so that each state still finds the previous frame's values before it.
    for at in range(length - 1, -1, -1):
        way_in = states[2 * at - 1] if at else entry
        # CTC merges equal letters unless a blank stands between them.
        if at and letters[at] != letters[at - 1]:
            way_in = cheaper(way_in, states[2 * at - 2])
        states[2 * at + 1] = cheaper(states[2 * at + 1], states[2 * at])
        states[2 * at + 1].cost += costs[<int> INSIDE]
        states[2 * at] = cheaper(states[2 * at], way_in)
        states[2 * at].cost += costs[letters[at]]
    return states[2 * length - 2]


def cheapest_path(
    const float[:, ::1] costs,
    const int[::1] letters,
    const Py_ssize_t[::1] first_letter,
    const Py_ssize_t[::1] first_arc,
    const Py_ssize_t[::1] targets,
    const double[::1] arc_costs,
    const double[::1] skip_costs,
    Py_ssize_t band,
):
    """The way from the first node to the last, as (arc, first frame, end frame), and its cost.

    Arcs are sorted by the node they leave, and lead to that node or the next. Going on to the
    next node without an arc costs `skip_costs`. Only `band` nodes around the best are followed.
    """
    cdef Py_ssize_t n_frames = costs.shape[0], n_nodes = first_arc.shape[0] - 1
    band = min(band, n_nodes)
    state_type = np.dtype([("cost", np.float64), ("start", np.intc)], align=True)
    cdef State[::1] states = np.full(2 * letters.shape[0], np.array((np.inf, 0), state_type))
    cdef double[::1] before = np.append(0, np.cumsum(skip_costs)), after = np.empty(n_nodes)
    cdef int[:, ::1] came_by = np.empty((n_frames, band), np.intc)
    cdef int[:, ::1] began = np.empty((n_frames, band), np.intc)
    cdef Py_ssize_t[::1] lows = np.empty(n_frames, np.intp)
    cdef Py_ssize_t frame, node, arc, at, target, best, low = 0
    cdef State last
    cdef Watch watch = start_watch()
    before[band:] = INFINITY

    with nogil:
        for frame in range(n_frames):
            if should_stop(&watch):
                break
            lows[frame] = low
            for node in range(low, low + band):
                after[node] = before[node] + costs[frame, <int> BETWEEN]
                came_by[frame, node - low] = STAYED
            for node in range(low, low + band):
                for arc in range(first_arc[node], first_arc[node + 1]):
                    at, target = first_letter[arc], targets[arc]
                    last = advance(
                        &states[2 * at], &letters[at], first_letter[arc + 1] - at,
                        State(before[node] + arc_costs[arc], frame), &costs[frame, 0],
                    )
                    if target < low + band and last.cost < after[target]:
                        after[target] = last.cost
                        came_by[frame, target - low] = arc
                        began[frame, target - low] = last.start
            best = low
            for node in range(low, low + band):
                if node > low and after[node - 1] + skip_costs[node - 1] < after[node]:
                    after[node] = after[node - 1] + skip_costs[node - 1]
                    came_by[frame, node - low] = SKIPPED
                before[node] = after[node]
                if after[node] < after[best]:
                    best = node
            low = max(low, min(best - band // 2, n_nodes - band))
    end_watch(&watch)

    path = []
    frame = n_frames - 1
    node = lows[frame] + band - 1
    while frame >= 0:
        at = node - lows[frame]
        arc = came_by[frame, at]
        if arc == SKIPPED:
            node -= 1
        elif arc == STAYED:
            frame -= 1
        else:
            path.append((arc, began[frame, at], frame + 1))
            node -= arc < first_arc[node]
            frame = began[frame, at] - 1
    node = lows[n_frames - 1] + band - 1
    return path[::-1], before[node] + np.sum(skip_costs[node:])
