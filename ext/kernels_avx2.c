/* The kernels for x86-64 with AVX2, for replay and training on a laptop. */
#include "kernels.h"

#if HAVE_AVX2
#include <immintrin.h>

/* The rest of the extension runs on any x86-64. */
#define AVX2 __attribute__((target("avx2")))

typedef __m256i Vector;
enum { LANES = 16 };

AVX2 static inline Vector load(const void *from)
{
    return _mm256_loadu_si256(from);
}

AVX2 static inline Vector all(int16_t value)
{
    return _mm256_set1_epi16(value);
}

/* Sixteen sums, rounded, shifted and stored as bytes. */
AVX2 static inline void store_bytes(uint8_t *out, Vector sums, int shift)
{
    Vector v = _mm256_mulhrs_epi16(sums, all(1 << (15 - shift)));
    _mm_storeu_si128((__m128i *)out,
                     _mm_packus_epi16(_mm256_castsi256_si128(v), _mm256_extracti128_si256(v, 1)));
}

AVX2 static inline Vector weigh_pairs(const uint8_t *pixels, int first, int second)
{
    return _mm256_maddubs_epi16(load(pixels), all(first | second << 8));
}

/* In both halvings, the last block overlaps the one before it. */
AVX2 static void halve_avx2(uint8_t *out, const uint8_t *upper, const uint8_t *lower, int count)
{
    if (count < LANES) {
        mien_kernels_c.halve(out, upper, lower, count);
        return;
    }
    for (int block = 0; block < count; block += LANES) {
        int i = block < count - LANES ? block : count - LANES;
        Vector sums = _mm256_add_epi16(weigh_pairs(upper + 2 * i, 1, 1),
                                       weigh_pairs(lower + 2 * i, 1, 1));
        store_bytes(out + i, sums, 2);
    }
}

AVX2 static void blur_halve_avx2(uint8_t *out, const uint8_t *rows, int count)
{
    if (count < LANES) {
        mien_kernels_c.blur_halve(out, rows, count);
        return;
    }
    for (int block = 0; block < count; block += LANES) {
        int i = block < count - LANES ? block : count - LANES;
        Vector sums = all(0);
        for (int j = 0; j < 4; j++) {
            const uint8_t *row = rows + j * PLANE_SIDE + 2 * i;
            int tap = j == 0 || j == 3 ? 1 : 3;
            sums = _mm256_add_epi16(sums, _mm256_add_epi16(weigh_pairs(row, tap, 3 * tap),
                                                           weigh_pairs(row + 2, 3 * tap, tap)));
        }
        store_bytes(out + i, sums, 6);
    }
}

/* One coordinate of a strip's eight columns, going down by forward differences. */
typedef struct {
    Vector at, step, growth;
} Descent;

AVX2 static inline Vector line_at(uint32_t constant, Vector slope, Vector i)
{
    return _mm256_add_epi32(_mm256_set1_epi32(constant), _mm256_mullo_epi32(slope, i));
}

AVX2 static inline Descent start_descent(const uint32_t c[6], uint32_t left, uint32_t top)
{
    Vector i = _mm256_add_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(left));
    Vector slope = line_at(c[1] + top * c[4], _mm256_set1_epi32(c[3]), i);
    return (Descent){line_at(polynomial_at(c, 0, top), slope, i),
                     line_at(c[2] + (2 * top + 1) * c[5], _mm256_set1_epi32(c[4]), i),
                     _mm256_set1_epi32(2 * c[5])};
}

/* Two rows of coordinates in Q8: four columns of each in turn. The pack is the lower clamp. */
AVX2 static inline Vector descend(Descent *d, uint16_t last)
{
    Vector rows[2];
    for (int j = 0; j < 2; j++) {
        rows[j] = _mm256_srai_epi32(d->at, COORDINATE_BITS - 8);
        d->at = _mm256_add_epi32(d->at, d->step);
        d->step = _mm256_add_epi32(d->step, d->growth);
    }
    return _mm256_min_epu16(_mm256_packus_epi32(rows[0], rows[1]), all(last));
}

typedef int16_t PixelPair __attribute__((aligned(1), may_alias));

/* Plain loads: the gather instruction is slower on many processors. */
AVX2 static inline Vector gather(const uint8_t *plane, const uint16_t *o)
{
#define PAIR(k) *(const PixelPair *)(plane + o[k])
    return _mm256_setr_epi16(PAIR(0), PAIR(1), PAIR(2), PAIR(3), PAIR(4), PAIR(5), PAIR(6), PAIR(7),
                             PAIR(8), PAIR(9), PAIR(10), PAIR(11), PAIR(12), PAIR(13), PAIR(14),
                             PAIR(15));
#undef PAIR
}

/* The multiply wants one side signed, and a share may be 128, so the pixels are offset. */
AVX2 static inline Vector blend_pairs(Vector pairs, Vector shares)
{
    Vector centred = _mm256_xor_si256(pairs, _mm256_set1_epi8(-128));
    return _mm256_add_epi16(_mm256_maddubs_epi16(shares, centred), all(128 * 128));
}

AVX2 static inline Vector interpolate(const uint8_t *plane, const uint16_t *offsets, Vector x,
                                      Vector y)
{
    /* 128 + 255 * right is the bytes (128 - right, right). */
    Vector right = _mm256_srli_epi16(_mm256_slli_epi16(x, 8), 9);
    Vector shares = _mm256_add_epi16(all(128), _mm256_mullo_epi16(right, all(255)));
    Vector upper = blend_pairs(gather(plane, offsets), shares);
    Vector lower = blend_pairs(gather(plane + PLANE_SIDE, offsets), shares);
    Vector down = _mm256_srli_epi16(_mm256_slli_epi16(y, 8), 1);
    Vector q7 = _mm256_add_epi16(upper, _mm256_mulhrs_epi16(_mm256_sub_epi16(lower, upper), down));
    return _mm256_mulhrs_epi16(q7, all(1 << (8 + SAMPLE_BITS)));
}

AVX2 static void warp_avx2(int16_t *out, const uint8_t *plane, const Warp *warp, Box box)
{
    Vector xs[PATCH / 2], ys[PATCH / 2];
    uint16_t offsets[PATCH / 2][LANES];
    for (int i = 0; i < box.width; i += STRIP) {
        Descent x = start_descent(warp->x, box.left + i, box.top);
        Descent y = start_descent(warp->y, box.left + i, box.top);
        for (int j = 0; j < box.height / 2; j++) {
            xs[j] = descend(&x, warp->last_x);
            ys[j] = descend(&y, warp->last_y);
            Vector rows = _mm256_and_si256(ys[j], all(-PLANE_SIDE));
            _mm256_storeu_si256((Vector *)offsets[j], _mm256_or_si256(rows, _mm256_srli_epi16(xs[j], 8)));
        }
        for (int j = 0; j < box.height / 2; j++) {
            Vector samples = interpolate(plane, offsets[j], xs[j], ys[j]);
            __m128i *upper = (__m128i *)(out + 2 * j * PATCH + i);
            _mm256_storeu2_m128i(upper + PATCH / STRIP, upper,
                                 _mm256_permute4x64_epi64(samples, _MM_SHUFFLE(3, 1, 2, 0)));
        }
    }
}

/* Eight columns of two rows. */
AVX2 static inline Vector load_rows(const int16_t *upper)
{
    return _mm256_loadu2_m128i((const __m128i *)(upper + PATCH), (const __m128i *)upper);
}

AVX2 static inline void add_products(Vector *sums, Vector a, Vector b)
{
    *sums = _mm256_add_epi32(*sums, _mm256_madd_epi16(a, b));
}

AVX2 static inline void add_rows(Vector sums[SUMS], const int16_t *samples, const int16_t *template,
                                 Comparison how)
{
    Vector t = load_rows(template), one = all(1);
    Vector light = _mm256_add_epi16(_mm256_mulhrs_epi16(t, all(how.gain)), all(how.offset));
    Vector r = _mm256_sub_epi16(load_rows(samples), _mm256_add_epi16(t, light));
    r = _mm256_max_epi16(_mm256_min_epi16(r, all(MAX_RESIDUAL)), all(-MAX_RESIDUAL));
    Vector size = _mm256_abs_epi16(r);
    Vector steps = _mm256_mulhi_epi16(_mm256_add_epi16(size, size), all(how.sharpness));
    /* A byte with its top bit set looks up 0. */
    steps = _mm256_or_si256(_mm256_min_epi16(steps, all(WEIGHT_STEPS - 1)), all(INT16_MIN));
    Vector table = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)mien_weights));
    Vector weight = _mm256_shuffle_epi8(table, steps);
    Vector q15 = _mm256_slli_epi16(weight, 15 - WEIGHT_BITS);
    Vector x = _mm256_sub_epi16(load_rows(template + 1), load_rows(template - 1));
    Vector y = _mm256_sub_epi16(load_rows(template + PATCH), load_rows(template - PATCH));
    Vector wx = _mm256_mulhrs_epi16(x, q15), wy = _mm256_mulhrs_epi16(y, q15);
    add_products(sums + SUM_XX, wx, x);
    add_products(sums + SUM_XY, wx, y);
    add_products(sums + SUM_YY, wy, y);
    add_products(sums + SUM_WEIGHT, weight, one);
    add_products(sums + SUM_XR, wx, r);
    add_products(sums + SUM_YR, wy, r);
    add_products(sums + SUM_X, wx, one);
    add_products(sums + SUM_Y, wy, one);
    add_products(sums + SUM_R, _mm256_mulhrs_epi16(r, q15), one);
    add_products(sums + SUM_T, _mm256_mulhrs_epi16(t, q15), one);
    add_products(sums + SUM_ABS, size, one);
    add_products(sums + SUM_OUTLIERS, _mm256_cmpgt_epi16(size, all(how.outlier)), all(-1));
}

/* Each half of a vector holds two partial sums of the left cell and then two of the right. */
AVX2 static inline void store_four(Cell *cells, const Vector *sums, int first)
{
    Vector ab = _mm256_hadd_epi32(sums[first], sums[first + 1]);
    Vector cd = _mm256_hadd_epi32(sums[first + 2], sums[first + 3]);
    Vector totals = _mm256_add_epi32(_mm256_permute2x128_si256(ab, cd, 0x20),
                                     _mm256_permute2x128_si256(ab, cd, 0x31));
    Vector by_cell = _mm256_permutevar8x32_epi32(totals, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
    _mm256_storeu2_m128i((__m128i *)(cells[1] + first), (__m128i *)(cells[0] + first), by_cell);
}

AVX2 static void compare_avx2(Cell *out, const int16_t *samples, const int16_t *template, int width,
                              int height, Comparison how)
{
    for (int top = 0; top < height; top += CELL)
        for (int left = 0; left < width; left += STRIP, out += 2) {
            Vector sums[SUMS] = {{0}};
            for (int j = top; j < top + CELL; j += 2)
                add_rows(sums, samples + j * PATCH + left, template + j * PATCH + left, how);
            for (int first = 0; first < SUMS; first += 4)
                store_four(out, sums, first);
        }
}

AVX2 static void narrow_avx2(uint8_t *out, const int16_t *samples, int count)
{
    for (int i = 0; i < count; i += LANES)
        store_bytes(out + i, load(samples + i), SAMPLE_BITS);
}

const Kernels mien_kernels_avx2 = {"avx2",    halve_avx2,   blur_halve_avx2,
                                   warp_avx2, compare_avx2, narrow_avx2};
#endif
