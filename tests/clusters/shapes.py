"""Seeded data with and without clusters, for the verdict's tests and its calibration.

A shape takes (rng, n_rows, n_columns) and gives the rows, or the rows and the options to use.
"""

import numpy as np
from scipy.signal import lfilter


def _rotation(rng, d):
    return np.linalg.qr(rng.normal(size=(d, d)))[0]


def _padded(rng, d, *columns, noise):
    """The columns with noise added, followed by columns of noise alone."""
    X = rng.normal(size=(len(columns[0]), max(d, len(columns)))) * noise
    X[:, : len(columns)] += np.column_stack(columns)
    return X


def gaussian(rng, n, d):
    return rng.normal(size=(n, d))


def correlated(rng, n, d):
    return gaussian(rng, n, d) * np.geomspace(1, rng.choice([0.3, 0.02]), d) @ _rotation(rng, d)


def uniform(rng, n, d):
    return rng.random((n, d))


def log_normal(rng, n, d):
    return rng.lognormal(sigma=rng.choice([0.5, 1, 2]), size=(n, d))


def student_t(rng, n, d):
    freedom = rng.choice([1, 2, 3, 5])
    # Heavy tails in each column alone give a star; shared by the row, an ellipse.
    tails = rng.chisquare(freedom, size=(n, rng.choice([1, d]))) / freedom
    return gaussian(rng, n, d) / np.sqrt(tails)


def banana(rng, n, d):
    x = rng.normal(size=n) if rng.random() < 0.5 else rng.uniform(-2, 2, n)
    return _padded(rng, d, x, rng.choice([0.5, 1, 2]) * x**2, noise=rng.choice([0.05, 0.2, 0.5]))


def autocorrelated(rng, n, d):
    memory = rng.choice([0.8, 0.9, 0.95, 0.99])
    return lfilter([1], [1, -memory], gaussian(rng, n + 500, d), axis=0)[500:], {"ordered": True}


def noisy_drift(rng, n, d):
    """A slow wander, in one column or in all, that is only part of each frame's variance."""
    drift = lfilter([0.1], [1, -0.995], gaussian(rng, n + 1000, d), axis=0)[1000:]
    drift[:, rng.choice([1, d]) :] = 0
    return drift + rng.choice([0.1, 1, 1.5]) * gaussian(rng, n, d), {"ordered": True}


def repeats(rng, n, d):
    subjects = rng.permutation(n) // rng.choice([3, 5, 20])
    X = gaussian(rng, n, d)[subjects] + rng.choice([0.01, 0.1]) * gaussian(rng, n, d)
    return X, {"subjects": subjects}


def coarse_grid(rng, n, d):
    shared = rng.choice([0, 1, 4]) * gaussian(rng, n, 1)
    X = gaussian(rng, n, d) + shared
    return np.round(X / X.std() / rng.choice([0.5, 1, 2]) + rng.choice([0, 0.5]))


def arc(rng, n, d):
    angle = rng.uniform(0, rng.choice([1, 1.5, 2]) * np.pi, n)
    return _padded(rng, d, np.cos(angle), np.sin(angle), noise=rng.choice([0.02, 0.1, 0.2]))


def horseshoe(rng, n, d):
    """A half circle with two straight arms."""
    arm = rng.choice([1, 3])
    way = rng.uniform(-np.pi / 2 - arm, np.pi / 2 + arm, n)
    angle = np.clip(way, -np.pi / 2, np.pi / 2)
    return _padded(rng, d, np.sin(angle), np.abs(way - angle) - np.cos(angle), noise=0.1)


def zigzag(rng, n, d):
    """An even ribbon with square corners: a bracket, a step, or a square wave."""
    corners = np.array(
        [
            [(0, 1), (0, 0), (1, 0), (1, 1)],
            [(0, 1), (0, 0), (1, 0), (1, -1)],
            [(0, 1), (0, 0), (1, 0), (1, 1), (2, 1), (2, 0)],
        ][rng.integers(3)]
    )
    way, stops = rng.uniform(0, len(corners) - 1, n), np.arange(len(corners))
    return _padded(rng, d, *(np.interp(way, stops, each) for each in corners.T), noise=0.05)


def s_curve(rng, n, d):
    angle = rng.uniform(-1.5, 1.5, n) * np.pi
    y = np.sign(angle) * (np.cos(angle) - 1)
    return _padded(rng, d, np.sin(angle), y, 2 * rng.random(n), noise=0.05)


def two_arcs(rng, n, d):
    """An S of two unit arcs, each 3.5 long."""
    way = rng.uniform(-3.5, 3.5, n)
    return _padded(rng, d, np.sin(way), np.sign(way) * (np.cos(way) - 1), noise=0.15)


def spiral(rng, n, d):
    angle = rng.uniform(1.5, 4.5, n) * np.pi
    return _padded(rng, d, angle * np.cos(angle), angle * np.sin(angle), noise=0.5)


def helix(rng, n, d):
    angle = rng.uniform(0, 4 * np.pi, n)
    return _padded(rng, d, np.cos(angle), np.sin(angle), angle / 4, noise=0.1)


def sphere(rng, n, d):
    X = gaussian(rng, n, d)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def simplex(rng, n, d):
    return rng.dirichlet(np.ones(d + 1), n)[:, 1:]


def funnel(rng, n, d):
    X = gaussian(rng, n, d)
    X[:, 1:] *= np.exp(X[:, :1])
    return X


def binary_columns(rng, n, d):
    X = gaussian(rng, n, d) + rng.choice([0, 1]) * gaussian(rng, n, 1)
    n_binary = rng.choice([1, d])
    X[:, :n_binary] = X[:, :n_binary] > rng.uniform(-1, 1, n_binary)
    return X


def counts(rng, n, d):
    return rng.poisson(rng.choice([0.3, 2, 10]), size=(n, d)).astype(float)


def floor_and_ceiling(rng, n, d):
    return gaussian(rng, n, d).clip(rng.uniform(-2, 0), rng.uniform(1, 3))


def heaped(rng, n, d):
    """Whole numbers, a third of which were rounded further, to fives."""
    X = 50 + 12 * gaussian(rng, n, d)
    return np.where(rng.random((n, d)) < 1 / 3, 5 * np.round(X / 5), np.round(X))


def copied_rows(rng, n, d):
    return gaussian(rng, n, d)[rng.integers(n // rng.choice([2, 10]), size=n)]


def random_walk(rng, n, d):
    return gaussian(rng, n, d).cumsum(axis=0), {"ordered": True}


PLAIN = (gaussian, correlated, uniform, log_normal, student_t, simplex, funnel)
CURVED = (banana, arc, horseshoe, zigzag, s_curve, two_arcs, spiral, helix, sphere)
TIED = (coarse_grid, counts, binary_columns, floor_and_ceiling, heaped, copied_rows)
DEPENDENT = (repeats, autocorrelated, noisy_drift, random_walk)
UNCLUSTERED = (*PLAIN, *CURVED, *TIED, *DEPENDENT)


def in_a_row(rng, n, d, *, shares, apart, oblique=False):
    """Gaussian groups along the first column or a random direction, and each row's group."""
    groups = np.searchsorted(np.cumsum(shares) * n, np.arange(n) + 0.5)
    direction = _rotation(rng, d)[0] if oblique else np.eye(d)[0]
    return gaussian(rng, n, d) + apart * np.outer(groups, direction), groups


def one_column_among_correlated(rng, n):
    """Two groups 10 SD apart in the first of 12 columns. The others vary far more, together."""
    groups = np.arange(n) % 2
    X = 0.5 * gaussian(rng, n, 12) + gaussian(rng, n, 1)
    X[:, 0] = rng.normal(size=n) + 10 * groups
    return X, groups


def equidistant(rng, n, d, *, count, apart):
    """Sorted by cluster. Seen along the line between any two, all the others lie halfway."""
    centres = _rotation(rng, d)[:count] * apart / 2**0.5
    return centres[np.arange(n) * count // n] + gaussian(rng, n, d)


def two_gaussians(rng, n, d, *, apart=4, share=0.5, oblique=False):
    """Sorted by cluster. They differ in the first column, or along a random direction."""
    X = gaussian(rng, n, d)
    X[: round(share * n), 0] += apart
    return X @ _rotation(rng, d) if oblique else X


def moons(rng, n, d):
    angle, side = rng.uniform(0, np.pi, n), rng.choice([-1, 1], n)
    return _padded(rng, d, side * (np.cos(angle) - 0.5), side * (np.sin(angle) - 0.25), noise=0.08)


def nested_rings(rng, n, d):
    angle, radius = rng.uniform(0, 2 * np.pi, n), rng.choice([0.4, 1], n)
    return _padded(rng, d, radius * np.cos(angle), radius * np.sin(angle), noise=0.05)


def draw(shape, seed, n_rows, n_columns):
    """The rows and options of one seeded draw."""
    made = shape(np.random.default_rng(seed), n_rows, n_columns)
    return made if isinstance(made, tuple) else (made, {})


def three_blobs(n_each=100):
    """Rows sorted by cluster, and the clusters' centres."""
    centres = np.array([[0.0, 0, 5], [20, 0, 25], [0, 20, 45]])
    noise = np.random.default_rng(0).normal(size=(3 * n_each, 3))
    return centres.repeat(n_each, axis=0) + noise, centres
