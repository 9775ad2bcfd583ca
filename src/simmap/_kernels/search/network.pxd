# A bitonic sorting network for any length, run on vectors: each lane is sorted on its own.
# Its steps take eight vectors through three levels of comparisons, in registers.

from simmap._kernels.simd cimport i16_max, i16_min, i16v


cdef enum OctetKind:
    UNSORTED
    TWO_SORTED_HALVES
    BITONIC

cdef struct Octet:
    int kind
    int slots[8]

# Slots -1 and n_slots must hold the lowest and the highest key. They stand for everything outside
# the stretch being merged, which pads it to a power of two.
cdef struct Network:
    int n_slots
    size_t n_octets
    Octet* octets  # NULL only counts them


cdef inline void _emit(Network* network, Octet octet, int low, int high) noexcept nogil:
    cdef int j, n_real = 0
    for j in range(8):
        if low <= octet.slots[j] < high:
            n_real += 1
        else:
            octet.slots[j] = -1 if octet.slots[j] < low else network.n_slots
    if n_real > 1:
        if network.octets != NULL:
            network.octets[network.n_octets] = octet
        network.n_octets += 1


cdef inline void plan_merge(Network* network, int low, int middle, int high) noexcept nogil:
    """Merge the sorted stretches on either side of `middle`."""
    cdef Octet octet
    cdef int j, offset, start, stride = 1
    while 4 * stride < max(middle - low, high - middle):
        stride *= 2
    cdef int origin = middle - 4 * stride
    octet.kind = TWO_SORTED_HALVES
    for offset in range(stride):
        for j in range(4):
            octet.slots[j] = origin + offset + j * stride
            octet.slots[7 - j] = 2 * middle - 1 - octet.slots[j]
        _emit(network, octet, low, high)
    # Blocks of `stride` slots are now bitonic, and in order among themselves.
    octet.kind = BITONIC
    while stride > 1:
        stride = max(stride // 8, 1)
        start = origin
        while start < high:
            for offset in range(stride):
                for j in range(8):
                    octet.slots[j] = start + offset + j * stride
                _emit(network, octet, low, high)
            start += 8 * stride


cdef inline void plan_sort(Network* network, int low, int high) noexcept nogil:
    cdef Octet octet
    cdef int j, width, end = low
    octet.kind = UNSORTED
    # Merging as soon as both halves are sorted keeps the work in the cache.
    while end < high:
        for j in range(8):
            octet.slots[j] = end + j
        _emit(network, octet, low, high)
        end += 8
        width = 8
        while (end - low) % (2 * width) == 0:
            plan_merge(network, end - 2 * width, end - width, min(end, high))
            width *= 2
    # What is left is one sorted stretch for each binary digit of the length.
    cdef int length = end - low, merged = length & -length
    while merged < length:
        width = (length - merged) & -(length - merged)
        plan_merge(network, end - merged - width, end - merged, high)
        merged += width


cdef inline void _order(i16v* keys, int a, int b) noexcept nogil:
    cdef i16v lower = i16_min(keys[a], keys[b])
    keys[b] = i16_max(keys[a], keys[b])
    keys[a] = lower


cdef inline void _order_all(i16v* keys, int partner) noexcept nogil:
    """One level: compare each of eight keys with the one whose index differs by these bits."""
    cdef int j
    for j in range(8):
        if j < j ^ partner:
            _order(keys, j, j ^ partner)


cdef inline void run_octets(const Octet* octets, size_t n_octets, i16v* keys) noexcept nogil:
    cdef i16v held[8]
    cdef i16v* places[8]
    cdef size_t step
    cdef int j
    for step in range(n_octets):
        for j in range(8):
            places[j] = keys + octets[step].slots[j]
            held[j] = places[j][0]
        if octets[step].kind == BITONIC:
            _order_all(held, 4)
        else:
            if octets[step].kind == UNSORTED:
                _order_all(held, 1)
                _order_all(held, 3)
                _order_all(held, 1)
            _order_all(held, 7)
        _order_all(held, 2)
        _order_all(held, 1)
        for j in range(8):
            places[j][0] = held[j]
