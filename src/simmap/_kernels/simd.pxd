# Vectors for sources that are built per instruction set. Cython takes them for scalars, so the
# usual operators work lane by lane. Read or write one at any address with `(<f32v*> p)[0]`; a cast
# between vector types keeps the bits. A mask has all bits of a lane set, or none.

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t


cdef extern from "simd.h" nogil:
    ctypedef double f64v
    ctypedef float f32v
    ctypedef int i64v
    ctypedef int i32v
    ctypedef int i16v
    ctypedef int u8v

    enum:
        VECTOR_BYTES
        F64_LANES
        F32_LANES
        I16_LANES

    double f64_lane "LANE"(f64v, int)
    float f32_lane "LANE"(f32v, int)
    int32_t i32_lane "LANE"(i32v, int)

    f64v f64_splat(double)
    f64v f64_abs(f64v)
    f64v f64_min(f64v, f64v)
    f64v f64_max(f64v, f64v)
    f64v f64_sqrt(f64v)
    i64v f64_less(f64v, f64v)
    uint32_t f64_less_bits(f64v, f64v)  # one bit a lane
    f64v f64_select(i64v mask, f64v if_set, f64v otherwise)
    double f64_sum(f64v)

    f32v f32_splat(float)
    f32v f32_abs(f32v)
    f32v f32_min(f32v, f32v)
    f32v f32_max(f32v, f32v)
    f32v f32_sqrt(f32v)
    const float ROUGH_ERROR  # the largest relative error of f32_rough_rsqrt
    f32v f32_rough_rsqrt(f32v)
    i32v f32_less(f32v, f32v)
    uint32_t f32_less_bits(f32v, f32v)  # one bit a lane
    f32v f32_select(i32v mask, f32v if_set, f32v otherwise)
    f32v f32_lookup16(const float* table, i32v index)  # uses the low four bits
    f32v f32_from_i32(i32v)
    float f32_sum(f32v)
    float f32_lowest(f32v)
    float f32_highest(f32v)

    i64v i64_splat(int64_t)

    i32v i32_splat(int32_t)
    i32v i32_lane_numbers()
    i32v i32_from_f32(f32v)  # rounds towards zero
    i32v i32_less(i32v, i32v)
    i32v i32_min(i32v, i32v)
    i32v i32_max(i32v, i32v)
    i32v i32_select(i32v mask, i32v if_set, i32v otherwise)
    i32v i32_shift_left(i32v, int bits)

    i16v i16_splat(int16_t)
    i16v i16_abs(i16v)
    i16v i16_min(i16v, i16v)
    i16v i16_max(i16v, i16v)
    i16v i16_high_product(i16v, i16v)  # floor(a * b / 65536)
    i32v i16_paired_products(i16v, i16v)  # a * b, neighbouring lanes added

    u8v u8_lookup16(const uint8_t* table, u8v index)  # indices must be under 16
    u8v u8_bit_counts(u8v)
    u8v u8_excess(u8v, u8v)  # max(a - b, 0)
    i32v u8_summed_gaps(u8v, u8v)  # lanes that add up to the sum of |a - b|
    i64v u8_octet_gaps(u8v, u8v)  # the sum of |a - b| over each lane's eight bytes
