import multiprocessing
import pickle
import signal
import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from simmap import InputError, TooLargeError, similarity_map
from simmap._core.metrics import METRICS, SCALES
from tests.reference import full_map
from tests.shared_data import data_file

every_metric = pytest.mark.parametrize("metric", METRICS)


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def assert_follows_definition(X, metric, scale):
    m = similarity_map(X, metric=metric, scale=scale)
    size = 1 if metric == "cosine" else np.linalg.norm(m.features.values, axis=1).max()
    assert_allclose(m.values, full_map(X, metric, scale), rtol=0, atol=1e-12 * size)
    assert_array_equal(m.values, m.values.T)
    assert not m.values.diagonal().any()
    assert m.values.min() >= 0


@every_metric
@pytest.mark.parametrize(
    "shape", [(2, 1), (3, 2), (25, 7), (97, 41), (101, 384), (30, 771), (800, 45), (700, 39)]
)
def test_follows_the_definition_at_awkward_sizes(isa, metric, shape):
    assert_follows_definition(noise(*shape), metric, "auto")


@every_metric
@pytest.mark.parametrize("scale", SCALES)
def test_follows_the_definition_under_every_scaling(metric, scale):
    X = noise(50, 6) * [1e-100, 1e-9, 1, 0, 1e10, 1e100]
    assert_follows_definition(X, metric, scale)


@every_metric
@given(
    X=arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=30),
        elements=st.integers(-2, 2),
    ),
    unit=st.sampled_from([1e-100, 0.1, 1, 1e100]),
)
def test_follows_the_definition_with_ties_zeros_and_extreme_units(isa, metric, X, unit):
    assert_follows_definition(X * unit, metric, "none")


@every_metric
def test_follows_the_definition_on_real_data(metric):
    table = pd.read_csv(data_file("tables/parkinsons.data"), index_col="name")
    assert_follows_definition(table.drop(columns="status"), metric, "auto")


@every_metric
@pytest.mark.parametrize("n_features", [3, 400])
def test_equal_rows_are_at_exactly_zero(isa, metric, n_features):
    X = np.tile(noise(53, n_features), (2, 1))
    assert not similarity_map(X, metric=metric).values.diagonal(53).any()


def test_a_zero_vector_is_at_one_from_every_other_sample(isa):
    assert_array_equal(similarity_map([[0, 0], [0, 0], [1, 0]], scale="none").values, 1 - np.eye(3))


def test_opposite_vectors_never_pass_two(isa):
    X = noise(200, 5)
    assert similarity_map(np.vstack([X, -X]), scale="none").values.max() == 2


@pytest.mark.parametrize("metric", ["magnitude", "euclidean"])
def test_single_precision_input_is_compared_in_double(metric):
    X = np.array([[10000], [10001]], dtype=np.float32)
    assert similarity_map(X, metric=metric, scale="none").values[0, 1] == 1


def test_close_rows_far_from_the_origin_keep_their_digits(isa):
    X = noise(40, 60) + np.repeat([1e12, -1e12], 20)[:, None]
    values = similarity_map(X, metric="euclidean", scale="none").values
    assert_allclose(values, full_map(X, "euclidean", "none"), rtol=1e-14)


def test_nearly_parallel_rows_keep_their_digits(isa):
    X = noise(40, 60) + 1e6
    assert_allclose(
        similarity_map(X, scale="none").values, full_map(X, "cosine", "none"), rtol=1e-8
    )


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_non_finite_cell_is_named(value):
    X = pd.DataFrame({"jitter": [1, 2, 3], "HNR": [1, value, 3]}, index=["a", "b", "c"])
    with pytest.raises(InputError, match=r"'HNR'.*row 'b'"):
        similarity_map(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "manhattan"}, "metric must be one of"),
        ({"scale": "robust"}, "scale must be one of"),
        ({"n_threads": 0}, "number of threads"),
        ({"order_by": [1, 2]}, "3 rows in X but 2"),
        ({"order_by": [1, None, 2]}, "no value in row 1"),
        ({"order_by": "age"}, "'age', which is not a column"),
        ({"order_by": ["a", "age"]}, "'age', which is not a column"),
        ({"order_by": pd.Series([1, 2, 3], index=[2, 1, 0])}, "index"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        similarity_map(pd.DataFrame(noise(3, 2), columns=["a", "b"]), **options)


COHORT = {
    "sex": list("mfmff"),
    "a": [1, 5, 2, 4, 3],
    "score": [9, 7, 1, 7, 2],
    "b": [2, 0, 7, 1, 1],
}


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_every_way_to_give_keys_sorts_alike_and_stably(library):
    frame = pytest.importorskip(library).DataFrame
    table = frame(COHORT)
    X, sex, score = table[["a", "b"]], table["sex"], table["score"]
    order = [4, 1, 3, 2, 0]
    for m in [
        similarity_map(table, order_by=["sex", "score"]),
        similarity_map(table[["a", "b", "sex"]], order_by=["sex", score]),
        similarity_map(X, order_by=table[["sex", "score"]]),
        similarity_map(X, order_by=(sex, score)),
        similarity_map(X, order_by=[list(sex), list(score)]),
        similarity_map(X, order_by=np.column_stack([sex, score])),
    ]:
        assert m.order.tolist() == order
        assert m.features.names == ("a", "b")
        assert_allclose(m.values, full_map(X.to_numpy(), "cosine")[np.ix_(order, order)])


def test_names_travel_into_the_result():
    m = similarity_map(pd.DataFrame(COHORT, index=list("vwxyz")), order_by=["sex", "score"])
    assert m.row_labels == tuple("zwyxv")
    assert list(m.to_frame().index) == list(m.to_frame().columns) == list("zwyxv")
    assert_array_equal(m.to_frame(), m)
    assert repr(m) == (
        "SimilarityMap: 5 samples x 2 features, metric='cosine', scale='centered', "
        "sorted by sex, score"
    )


def test_a_map_is_immutable_and_ignores_later_changes_to_its_input():
    X = noise(5, 3)
    m, expected = similarity_map(X, scale="none"), full_map(X, "cosine", "none")
    X[:] = 1
    assert_allclose(m.values, expected)
    for array in (m.values, m.order, m.features.values, m.original.values):
        assert not array.flags.writeable


def test_a_pickled_map_leaves_its_values_behind():
    m = similarity_map(noise(300, 2))
    values, stored = m.values, pickle.dumps(m)
    assert len(stored) < values.nbytes / 10
    assert_array_equal(pickle.loads(stored).values, values)


def test_threads_that_mirror_a_wide_table_leave_each_other_alone(isa):
    X = noise(200, 1200)
    alone = similarity_map(X, scale="none", n_threads=1).values
    for n_threads in (2, 3, 8) * 10:
        assert_array_equal(similarity_map(X, scale="none", n_threads=n_threads).values, alone)


@every_metric
@pytest.mark.parametrize("n_features", [5, 400])
def test_a_block_has_the_bits_of_the_whole(isa, metric, n_features):
    X = noise(130, n_features)
    X[[3, 77]] = 0
    m = similarity_map(X, metric=metric, scale="none", order_by=noise(130))
    for rows in (slice(None), slice(100, 3, -3), [5, 5, -1], m.order % 2 == 1, []):
        assert_array_equal(m.block(rows, slice(7, None)), m.values[rows][:, 7:])


@pytest.mark.parametrize("rows", [[5], [0.5], "a"])
def test_a_block_outside_the_map_is_refused(rows):
    with pytest.raises(InputError, match="rows must be positions in a map of 5"):
        similarity_map(noise(5, 2)).block(rows, [0])


@every_metric
@pytest.mark.parametrize("n_features", [4, 390])
@pytest.mark.parametrize("n_pixels", [1, 7, 300, 449, 450, 1000])
def test_reduced_holds_the_means_of_blocks(metric, n_features, n_pixels):
    X = noise(450, n_features)
    X[[3, 4, 200]] = 0
    m = similarity_map(X, metric=metric, scale="none", order_by=noise(450))
    starts = np.unique(np.arange(n_pixels) * 450 // n_pixels)
    sizes = np.diff(starts, append=450)
    sums = np.add.reduceat(np.add.reduceat(m.values, starts, axis=0), starts, axis=1)
    reduced = m.reduced(n_pixels)
    assert_allclose(reduced, sums / np.outer(sizes, sizes), rtol=0, atol=1e-12)
    assert_array_equal(reduced, reduced.T)


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@every_metric
def test_memory_is_the_output_and_one_copy_of_the_input(metric):
    X = noise(600, 500)
    peak = peak_bytes(lambda: similarity_map(X, metric=metric, scale="none").values)
    assert peak < 1.1 * 8 * 600**2 + X.nbytes


@every_metric
def test_reduced_never_holds_the_map(metric):
    m = similarity_map(noise(4000, 3), metric=metric, n_threads=2)
    assert peak_bytes(lambda: m.reduced(100)) < 8 * 4000**2 / 20


def test_a_map_past_memory_is_refused_with_a_way_out():
    m = similarity_map(noise(2_000_000, 1))
    with pytest.raises(TooLargeError, match=r"32,000.0 GB.*\.reduced"):
        m.to_frame()
    assert m.block([0], slice(3)).shape == (1, 3)


def map_and_overview(metric, n_threads=2):
    m = similarity_map(noise(800, 50), metric=metric, n_threads=n_threads)
    return np.append(m.values, m.reduced(90))


@every_metric
def test_threads_change_no_bit(metric):
    for n_threads in (2, 4):
        assert_array_equal(map_and_overview(metric, n_threads), map_and_overview(metric, 1))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_a_forked_pool_works_after_a_threaded_call():
    expected = map_and_overview("euclidean")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(map_and_overview, ["euclidean"]).get(120), expected)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
@pytest.mark.parametrize(
    ("shape", "call"),
    [
        ((2, 200_000), lambda m: m.block([0] * 8000, [1] * 8000)),
        ((1_000_000, 4), lambda m: m.reduced(100)),
    ],
)
def test_ctrl_c_stops_the_work(shape, call):
    m = similarity_map(np.ones(shape), metric="euclidean", scale="none", n_threads=2)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    # Either job takes minutes. Processor time does not depend on how busy the machine is.
    start = time.process_time()
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            call(m)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert time.process_time() - start < 20


def test_text_that_spells_dates_sorts_by_time():
    X, dates = np.eye(3), ["01/02/2024", "31/01/2024", "13/12/2023"]
    m = similarity_map(X, order_by=dates)
    assert m.order.tolist() == [2, 1, 0]
    assert m.keys[0].values.tolist() == dates
    assert similarity_map(X, order_by=np.array(dates)).order.tolist() == [2, 1, 0]
    as_text = pd.Categorical(dates, ordered=True)
    assert similarity_map(X, order_by=as_text).order.tolist() == [0, 2, 1]
    with pytest.raises(InputError, match=r"which number is the day.*ordered=True"):
        similarity_map(X, order_by=["01/02/2024", "02/01/2024", "03/03/2024"])
