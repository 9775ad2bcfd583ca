/* Vector primitives as wide as the instruction set being built. simd.pxd documents them. */
#ifndef SIMMAP_SIMD_H
#define SIMMAP_SIMD_H
#include <stdint.h>

/* X86(name) is the intrinsic of that name at this width; ON_X86 picks it or the portable form. */
#if defined(__AVX512BW__)
#define VECTOR_BYTES 64
#define X86(name) _mm512_##name
#define X86_INT __m512i
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(name) _mm256_##name
#define X86_INT __m256i
#else
#define VECTOR_BYTES 16
#if defined(__SSE2__) && !defined(SIMMAP_PORTABLE)
#define X86(name) _mm_##name
#define X86_INT __m128i
#endif
#endif
#ifdef X86
#include <immintrin.h>
#define ON_X86(native, portable) native
#else
#define ON_X86(native, portable) portable
#endif

/* NEON forms are given only where gcc or clang makes a poor job of the portable one. */
#if defined(__aarch64__) && !defined(SIMMAP_PORTABLE)
#include <arm_neon.h>
#define ON_ARM(native, portable) native
#else
#define ON_ARM(native, portable) portable
#endif

#define F64_LANES (VECTOR_BYTES / 8)
#define F32_LANES (VECTOR_BYTES / 4)
#define I16_LANES (VECTOR_BYTES / 2)

/* Unaligned and aliasing, so that any element pointer can be read as a vector pointer. */
#define VECTOR(element, name) \
    typedef element name __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias))
VECTOR(double, f64v);
VECTOR(float, f32v);
VECTOR(int64_t, i64v);
VECTOR(int32_t, i32v);
VECTOR(uint32_t, u32v);
VECTOR(int16_t, i16v);
VECTOR(uint8_t, u8v);

#define PRIMITIVE static inline __attribute__((always_inline))
#define LANES(type) (int)(VECTOR_BYTES / sizeof(((type){0})[0]))
#define EACH(type, value) \
    __extension__({ type r = {0}; for (int l = 0; l < LANES(type); l++) r[l] = (value); r; })
#define FOLD(type, start, value) \
    __extension__({ __auto_type r = (start); for (int l = 0; l < LANES(type); l++) r = (value); r; })
#define INTEGER(type, name, a, b) (type)X86(name)((X86_INT)(a), (X86_INT)(b))
#define LANE(v, l) ((v)[l])

PRIMITIVE f64v f64_splat(double x) { return x - (f64v){0}; }
PRIMITIVE f32v f32_splat(float x) { return x - (f32v){0}; }
PRIMITIVE i64v i64_splat(int64_t x) { return x + (i64v){0}; }
PRIMITIVE i32v i32_splat(int32_t x) { return x + (i32v){0}; }
PRIMITIVE i16v i16_splat(int16_t x) { return x + (i16v){0}; }
PRIMITIVE i32v i32_lane_numbers(void) { return EACH(i32v, l); }

PRIMITIVE f64v f64_abs(f64v a) { return (f64v)((i64v)a & INT64_MAX); }
PRIMITIVE f64v f64_min(f64v a, f64v b) { return ON_X86(X86(min_pd)(a, b), ON_ARM(vbslq_f64(vcltq_f64(a, b), a, b), EACH(f64v, a[l] < b[l] ? a[l] : b[l]))); }
PRIMITIVE f64v f64_max(f64v a, f64v b) { return ON_X86(X86(max_pd)(a, b), ON_ARM(vbslq_f64(vcgtq_f64(a, b), a, b), EACH(f64v, a[l] > b[l] ? a[l] : b[l]))); }
PRIMITIVE f64v f64_sqrt(f64v a) { return ON_X86(X86(sqrt_pd)(a), EACH(f64v, __builtin_sqrt(a[l]))); }
PRIMITIVE i64v f64_less(f64v a, f64v b) { return (i64v)(a < b); }
PRIMITIVE f64v f64_select(i64v m, f64v a, f64v b) { return (f64v)((m & (i64v)a) | (~m & (i64v)b)); }
PRIMITIVE double f64_sum(f64v a) { return FOLD(f64v, 0.0, r + a[l]); }

PRIMITIVE f32v f32_abs(f32v a) { return (f32v)((i32v)a & INT32_MAX); }
PRIMITIVE f32v f32_min(f32v a, f32v b) { return ON_X86(X86(min_ps)(a, b), EACH(f32v, a[l] < b[l] ? a[l] : b[l])); }
PRIMITIVE f32v f32_max(f32v a, f32v b) { return ON_X86(X86(max_ps)(a, b), EACH(f32v, a[l] > b[l] ? a[l] : b[l])); }
PRIMITIVE f32v f32_sqrt(f32v a) { return ON_X86(X86(sqrt_ps)(a), EACH(f32v, __builtin_sqrtf(a[l]))); }
PRIMITIVE i32v f32_less(f32v a, f32v b) { return (i32v)(a < b); }
PRIMITIVE i32v i32_select(i32v m, i32v a, i32v b) { return (m & a) | (~m & b); }
PRIMITIVE f32v f32_select(i32v m, f32v a, f32v b) { return (f32v)i32_select(m, (i32v)a, (i32v)b); }
PRIMITIVE f32v f32_from_i32(i32v a) { return __builtin_convertvector(a, f32v); }
PRIMITIVE i32v i32_from_f32(f32v a) { return __builtin_convertvector(a, i32v); }
PRIMITIVE i32v i32_less(i32v a, i32v b) { return (i32v)(a < b); }
PRIMITIVE i32v i32_shift_left(i32v a, int bits) { return (i32v)((u32v)a << bits); }
PRIMITIVE i32v i32_min(i32v a, i32v b) { return EACH(i32v, a[l] < b[l] ? a[l] : b[l]); }
PRIMITIVE i32v i32_max(i32v a, i32v b) { return EACH(i32v, a[l] > b[l] ? a[l] : b[l]); }

PRIMITIVE i16v i16_min(i16v a, i16v b) { return ON_X86(INTEGER(i16v, min_epi16, a, b), EACH(i16v, a[l] < b[l] ? a[l] : b[l])); }
PRIMITIVE i16v i16_max(i16v a, i16v b) { return ON_X86(INTEGER(i16v, max_epi16, a, b), EACH(i16v, a[l] > b[l] ? a[l] : b[l])); }
PRIMITIVE i16v i16_high_product(i16v a, i16v b) { return ON_X86(INTEGER(i16v, mulhi_epi16, a, b), EACH(i16v, a[l] * b[l] >> 16)); }
PRIMITIVE i32v i16_paired_products(i16v a, i16v b) { return ON_X86(INTEGER(i32v, madd_epi16, a, b), ON_ARM(vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b)), EACH(i32v, a[2 * l] * b[2 * l] + a[2 * l + 1] * b[2 * l + 1]))); }
PRIMITIVE u8v u8_excess(u8v a, u8v b) { return ON_X86(INTEGER(u8v, subs_epu8, a, b), ON_ARM(vqsubq_u8(a, b), EACH(u8v, a[l] > b[l] ? a[l] - b[l] : 0))); }
#define QUAD_GAP(i) __builtin_abs(a[4 * l + i] - b[4 * l + i])
PRIMITIVE i32v u8_summed_gaps(u8v a, u8v b) { return ON_X86(INTEGER(i32v, sad_epu8, a, b), ON_ARM((i32v)vpaddlq_u16(vpaddlq_u8(vabdq_u8(a, b))), EACH(i32v, QUAD_GAP(0) + QUAD_GAP(1) + QUAD_GAP(2) + QUAD_GAP(3)))); }
#define OCTET_GAP(i) __builtin_abs(a[8 * l + i] - b[8 * l + i]) + __builtin_abs(a[8 * l + i + 4] - b[8 * l + i + 4])
PRIMITIVE i64v u8_octet_gaps(u8v a, u8v b) { return ON_X86(INTEGER(i64v, sad_epu8, a, b), ON_ARM((i64v)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vabdq_u8(a, b)))), EACH(i64v, OCTET_GAP(0) + OCTET_GAP(1) + OCTET_GAP(2) + OCTET_GAP(3)))); }

#if VECTOR_BYTES == 64
#define SIXTEEN_BYTES(t) _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)(t)))
#elif VECTOR_BYTES == 32
#define SIXTEEN_BYTES(t) _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(t)))
#endif
#ifdef SIXTEEN_BYTES
PRIMITIVE u8v u8_lookup16(const uint8_t *t, u8v i) { return INTEGER(u8v, shuffle_epi8, SIXTEEN_BYTES(t), i); }
PRIMITIVE u8v u8_bit_counts(u8v a) { static const uint8_t t[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4}; return u8_lookup16(t, a & 15) + u8_lookup16(t, (u8v)((u32v)a >> 4) & 15); }
#elif ON_ARM(1, 0)
PRIMITIVE u8v u8_lookup16(const uint8_t *t, u8v i) { return (u8v)vqtbl1q_u8(vld1q_u8(t), (uint8x16_t)i); }
PRIMITIVE u8v u8_bit_counts(u8v a) { return (u8v)vcntq_u8((uint8x16_t)a); }
#else
PRIMITIVE u8v u8_lookup16(const uint8_t *t, u8v i) { return EACH(u8v, t[i[l]]); }
PRIMITIVE u8v u8_bit_counts(u8v a) { a -= a >> 1 & 0x55; a = (a & 0x33) + (a >> 2 & 0x33); return (a + (a >> 4)) & 15; }
#endif

#if VECTOR_BYTES == 64
#define ROUGH_ERROR 6.2e-5f
PRIMITIVE f32v f32_rough_rsqrt(f32v a) { return _mm512_rsqrt14_ps(a); }
PRIMITIVE i16v i16_abs(i16v a) { return (i16v)_mm512_abs_epi16((__m512i)a); }
PRIMITIVE f32v f32_lookup16(const float *t, i32v i) { return _mm512_permutexvar_ps((__m512i)i, _mm512_loadu_ps(t)); }
PRIMITIVE uint32_t f32_less_bits(f32v a, f32v b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
PRIMITIVE uint32_t f64_less_bits(f64v a, f64v b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
PRIMITIVE float f32_sum(f32v a) { return _mm512_reduce_add_ps(a); }
PRIMITIVE float f32_lowest(f32v a) { return _mm512_reduce_min_ps(a); }
PRIMITIVE float f32_highest(f32v a) { return _mm512_reduce_max_ps(a); }
#else
#define ROUGH_ERROR ON_X86(3.7e-4f, 1.3e-7f)
PRIMITIVE f32v f32_rough_rsqrt(f32v a) { return ON_X86(X86(rsqrt_ps)(a), 1.0f / f32_sqrt(a)); }
PRIMITIVE uint32_t f32_less_bits(f32v a, f32v b) { return ON_X86(X86(movemask_ps)((f32v)(a < b)), ON_ARM((vaddvq_u32(vcltq_f32(a, b) & (uint32x4_t){1, 2, 4, 8})), FOLD(f32v, 0u, r | (a[l] < b[l]) << l))); }
PRIMITIVE uint32_t f64_less_bits(f64v a, f64v b) { return ON_X86(X86(movemask_pd)((f64v)(a < b)), FOLD(f64v, 0u, r | (a[l] < b[l]) << l)); }
PRIMITIVE float f32_sum(f32v a) { return FOLD(f32v, 0.0f, r + a[l]); }
PRIMITIVE float f32_lowest(f32v a) { return ON_ARM(vminnmvq_f32(a), FOLD(f32v, a[0], a[l] < r ? a[l] : r)); }
PRIMITIVE float f32_highest(f32v a) { return ON_ARM(vmaxnmvq_f32(a), FOLD(f32v, a[0], a[l] > r ? a[l] : r)); }
#if VECTOR_BYTES == 32
#define PERMUTE8(t, i) _mm256_permutevar8x32_ps(_mm256_loadu_ps(t), (__m256i)(i))
PRIMITIVE i16v i16_abs(i16v a) { return (i16v)_mm256_abs_epi16((__m256i)a); }
PRIMITIVE f32v f32_lookup16(const float *t, i32v i) { return _mm256_blendv_ps(PERMUTE8(t, i), PERMUTE8(t + 8, i), (f32v)i32_shift_left(i, 28)); }
#else
PRIMITIVE i16v i16_abs(i16v a) { return i16_max(a, -a); }
PRIMITIVE f32v f32_lookup16(const float *t, i32v i) { return ON_ARM((f32v)vqtbl4q_u8(vld1q_u8_x4((const uint8_t *)t), (uint8x16_t)((i & 15) * 0x04040404 + 0x03020100)), EACH(f32v, t[i[l] & 15])); }
#endif
#endif

#endif
