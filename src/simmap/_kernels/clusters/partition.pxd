from libc.stdint cimport int32_t
from libc.string cimport memmove

from simmap._kernels.clusters.distance cimport Rows
from simmap._kernels.clusters.job cimport Job
from simmap._kernels.clusters.tracker cimport Tracker
from simmap._kernels.runtime cimport Arena


# Rows, centroids, and which rows each centroid has. Change `centroids` and `n_clusters` at will,
# then call `repartition`.
cdef struct Partition:
    Rows rows
    Py_ssize_t n_rows
    Py_ssize_t n_features
    Py_ssize_t capacity
    Py_ssize_t n_clusters
    double* centroids
    const int32_t* labels
    Py_ssize_t* sizes
    # As of the last `measure`: squared distances to the centroids, by row, by cluster and in all.
    double* row_errors
    double* errors
    double sse

    Tracker tracker
    double* sums  # per cluster: the first three arrays of its `Sums`
    double* means  # of the clusters that have rows
    double* falls  # per cluster, in `move_centroids`
    # The rows that the last `repartition` moved, by cluster.
    Py_ssize_t* n_changes
    bint* was_empty
    Py_ssize_t* change_ends
    int32_t* changes
    bint sums_behind  # they are not in the sums and means yet
    # What the last `measure` saw.
    double* measured_centroids
    int32_t* measured_in  # per row: its cluster, from 1
    bint* has_moved
    Py_ssize_t n_measured  # the most clusters so far


# Starts with no centroids. Allocates from `arena`, which the caller checks and releases.
cdef void open_partition(
    Partition* partition, const Job* job, Py_ssize_t capacity, Arena* arena
) noexcept nogil

# Gives each row to its nearest centroid, and returns how many rows changed cluster.
cdef Py_ssize_t repartition(Partition* partition) noexcept nogil

# Moves each centroid to its rows' mean, or `step` times as far if those rows have just changed. One
# without rows stays. Returns the fall in SSE that a step of 1 gives.
cdef double move_centroids(Partition* partition, double step) noexcept nogil

# Brings the errors up to date, and returns the SSE.
cdef double measure(Partition* partition) noexcept nogil

# The SSE to several digits, mostly without reading the rows, from their SSE about any `centre`.
cdef double estimate_sse(Partition* partition, const double* centre, double total) noexcept nogil


cdef inline double* centroid_of(const Partition* partition, Py_ssize_t cluster) noexcept nogil:
    return partition.centroids + cluster * partition.n_features


cdef inline void place_centroid(
    Partition* partition, Py_ssize_t cluster, const double* point
) noexcept nogil:
    memmove(centroid_of(partition, cluster), point, partition.n_features * sizeof(double))


cdef inline size_t codebook_bytes(const Partition* partition) noexcept nogil:
    return partition.n_clusters * partition.n_features * sizeof(double)
