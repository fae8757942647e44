/* The kernels for armv8-a, which every 64-bit Raspberry Pi runs. */
#include "kernels.h"

#if HAVE_NEON
#include <arm_neon.h>

enum { LANES = 16 };

static inline void halve_block(uint8_t *out, const uint8_t *upper, const uint8_t *lower)
{
    uint16x8_t left = vpadalq_u8(vpaddlq_u8(vld1q_u8(upper)), vld1q_u8(lower));
    uint16x8_t right = vpadalq_u8(vpaddlq_u8(vld1q_u8(upper + LANES)), vld1q_u8(lower + LANES));
    vst1q_u8(out, vrshrn_high_n_u16(vrshrn_n_u16(left, 2), right, 2));
}

/* In both halvings, the last block overlaps the one before it. */
static void halve_neon(uint8_t *out, const uint8_t *upper, const uint8_t *lower, int count)
{
    if (count < LANES) {
        mien_kernels_c.halve(out, upper, lower, count);
        return;
    }
    long last = count - LANES;
    for (long i = 0; i < last; i += LANES)
        halve_block(out + i, upper + 2 * i, lower + 2 * i);
    halve_block(out + last, upper + 2 * last, lower + 2 * last);
}

static inline uint16x8_t blur_row(const uint8_t *row)
{
    uint8x16_t first = vld1q_u8(row), last = vld1q_u8(row + 2);
    return vmlaq_n_u16(vpaddlq_u8(vbslq_u8(vreinterpretq_u8_u16(vdupq_n_u16(255)), first, last)),
                       vpaddlq_u8(vld1q_u8(row + 1)), 3);
}

static inline void blur_block(uint8_t *out, const uint8_t *rows)
{
    uint16x8_t outer = vaddq_u16(blur_row(rows), blur_row(rows + 3 * PLANE_SIDE));
    uint16x8_t inner = vaddq_u16(blur_row(rows + PLANE_SIDE), blur_row(rows + 2 * PLANE_SIDE));
    vst1_u8(out, vrshrn_n_u16(vmlaq_n_u16(outer, inner, 3), 6));
}

static void blur_halve_neon(uint8_t *out, const uint8_t *rows, int count)
{
    if (count < STRIP) {
        mien_kernels_c.blur_halve(out, rows, count);
        return;
    }
    long last = count - STRIP;
    for (long i = 0; i < last; i += STRIP)
        blur_block(out + i, rows + 2 * i);
    blur_block(out + last, rows + 2 * last);
}

/* One coordinate of a strip's eight columns, going down by forward differences. */
typedef struct {
    uint32x4_t at[2], step[2], growth;
} Descent;

static inline Descent start_descent(const uint32_t c[6], uint32_t left, uint32_t top)
{
    Descent d = {.growth = vdupq_n_u32(2 * c[5])};
    for (int half = 0; half < 2; half++) {
        uint32x4_t i = vaddq_u32((uint32x4_t){0, 1, 2, 3}, vdupq_n_u32(left + 4 * half));
        uint32x4_t slope = vmlaq_n_u32(vdupq_n_u32(c[1] + top * c[4]), i, c[3]);
        d.at[half] = vmlaq_u32(vdupq_n_u32(polynomial_at(c, 0, top)), i, slope);
        d.step[half] = vmlaq_n_u32(vdupq_n_u32(c[2] + (2 * top + 1) * c[5]), i, c[4]);
    }
    return d;
}

/* This row's coordinates in Q8. The saturating narrow is the lower clamp. */
static inline uint16x8_t descend(Descent *d, uint16x8_t last)
{
    uint16x4_t low = vqshrun_n_s32(vreinterpretq_s32_u32(d->at[0]), COORDINATE_BITS - 8);
    uint16x8_t all = vqshrun_high_n_s32(low, vreinterpretq_s32_u32(d->at[1]), COORDINATE_BITS - 8);
    for (int half = 0; half < 2; half++) {
        d->at[half] = vaddq_u32(d->at[half], d->step[half]);
        d->step[half] = vaddq_u32(d->step[half], d->growth);
    }
    return vminq_u16(all, last);
}

typedef uint16_t PixelPair __attribute__((aligned(1), may_alias));

/* NEON has no gather. Offsets cross to the integer side four at a time, since each crossing
 * stalls a Cortex-A53, and every load fetches two neighbours. */
static inline void gather(const uint8_t *plane, uint16x8_t offsets, uint8x16_t *upper,
                          uint8x16_t *lower)
{
    uint64x2_t fours = vreinterpretq_u64_u16(offsets);
    uint16x8_t above = offsets, below = offsets;
#pragma GCC unroll 8
    for (int lane = 0; lane < 8; lane++) {
        const uint8_t *corner = plane + (uint16_t)(fours[lane / 4] >> (lane % 4 * 16));
        above[lane] = *(const PixelPair *)corner;
        below[lane] = *(const PixelPair *)(corner + PLANE_SIDE);
    }
    *upper = vreinterpretq_u8_u16(above);
    *lower = vreinterpretq_u8_u16(below);
}

static inline int16x8_t blend_pairs(uint8x16_t pairs, uint8x16_t shares)
{
    return vreinterpretq_s16_u16(vpaddq_u16(vmull_u8(vget_low_u8(pairs), vget_low_u8(shares)),
                                            vmull_high_u8(pairs, shares)));
}

static inline int16x8_t interpolate(const uint8_t *plane, uint16x8_t x, uint16x8_t y)
{
    uint8x16_t upper_pairs, lower_pairs;
    gather(plane, vsriq_n_u16(y, x, 8), &upper_pairs, &lower_pairs);
    /* 128 + 255 * right is the bytes (128 - right, right). */
    uint16x8_t right = vshrq_n_u16(vshlq_n_u16(x, 8), 9);
    uint8x16_t shares = vreinterpretq_u8_u16(vmlaq_n_u16(vdupq_n_u16(128), right, 255));
    int16x8_t upper = blend_pairs(upper_pairs, shares), lower = blend_pairs(lower_pairs, shares);
    int16x8_t down = vreinterpretq_s16_u16(vshrq_n_u16(vshlq_n_u16(y, 8), 1));
    return vrshrq_n_s16(vaddq_s16(upper, vqrdmulhq_s16(vsubq_s16(lower, upper), down)),
                        7 - SAMPLE_BITS);
}

static void warp_neon(int16_t *out, const uint8_t *plane, const Warp *warp, Box box)
{
    uint16x8_t last_x = vdupq_n_u16(warp->last_x), last_y = vdupq_n_u16(warp->last_y);
    for (int i = 0; i < box.width; i += STRIP) {
        Descent x = start_descent(warp->x, box.left + i, box.top);
        Descent y = start_descent(warp->y, box.left + i, box.top);
        for (int j = 0; j < box.height; j++)
            vst1q_s16(out + j * PATCH + i,
                      interpolate(plane, descend(&x, last_x), descend(&y, last_y)));
    }
}

/* Sums over the rows of two cells side by side, still apart by column. */
typedef struct {
    int32x4_t xx[2], xy[2], yy[2], xr[2], yr[2];
    int16x8_t weight, x, y, r, t, size, outliers;
} Columns;

static inline void add_products(int32x4_t sums[2], int16x8_t a, int16x8_t b)
{
    sums[0] = vmlal_s16(sums[0], vget_low_s16(a), vget_low_s16(b));
    sums[1] = vmlal_high_s16(sums[1], a, b);
}

static inline void add_row(Columns *c, const int16_t *samples, const int16_t *template,
                           Comparison how, uint8x16_t weights)
{
    int16x8_t t = vld1q_s16(template);
    int16x8_t expected = vaddq_s16(vaddq_s16(t, vdupq_n_s16(how.offset)), vqrdmulhq_n_s16(t, how.gain));
    int16x8_t r = vsubq_s16(vld1q_s16(samples), expected);
    r = vmaxq_s16(vminq_s16(r, vdupq_n_s16(MAX_RESIDUAL)), vdupq_n_s16(-MAX_RESIDUAL));
    int16x8_t size = vabsq_s16(r);
    /* An index past the table looks up 0, which is also its last weight and every high byte. */
    uint8x8_t steps = vqmovun_s16(vqdmulhq_n_s16(size, how.sharpness));
    uint8x8_t weight = vqtbl1_u8(weights, steps);
    int16x8_t q15 = vreinterpretq_s16_u16(vshll_n_u8(weight, 15 - WEIGHT_BITS));
    int16x8_t x = vsubq_s16(vld1q_s16(template + 1), vld1q_s16(template - 1));
    int16x8_t y = vsubq_s16(vld1q_s16(template + PATCH), vld1q_s16(template - PATCH));
    int16x8_t wx = vqrdmulhq_s16(x, q15), wy = vqrdmulhq_s16(y, q15);
    add_products(c->xx, wx, x);
    add_products(c->xy, wx, y);
    add_products(c->yy, wy, y);
    add_products(c->xr, wx, r);
    add_products(c->yr, wy, r);
    c->weight = vreinterpretq_s16_u16(vaddw_u8(vreinterpretq_u16_s16(c->weight), weight));
    c->x = vaddq_s16(c->x, wx);
    c->y = vaddq_s16(c->y, wy);
    c->r = vaddq_s16(c->r, vqrdmulhq_s16(r, q15));
    c->t = vaddq_s16(c->t, vqrdmulhq_s16(t, q15));
    c->size = vaddq_s16(c->size, size);
    uint16x8_t outlying = vcgtq_s16(size, vdupq_n_s16(how.outlier));
    c->outliers = vsubq_s16(c->outliers, vreinterpretq_s16_u16(outlying));
}

/* Each of these holds two partial sums of the left cell and then two of the right. */
static inline void store_four(Cell *cells, int first, int32x4_t a, int32x4_t b, int32x4_t c,
                              int32x4_t d)
{
    int32x4_t ab = vpaddq_s32(a, b), cd = vpaddq_s32(c, d);
    vst1q_s32(cells[0] + first, vuzp1q_s32(ab, cd));
    vst1q_s32(cells[1] + first, vuzp2q_s32(ab, cd));
}

static inline int32x4_t pairs_of(const int32x4_t sums[2])
{
    return vpaddq_s32(sums[0], sums[1]);
}

static void compare_neon(Cell *out, const int16_t *samples, const int16_t *template, int width,
                         int height, Comparison how)
{
    uint8x16_t weights = vld1q_u8(mien_weights);
    for (long top = 0; top < height; top += CELL)
        for (long left = 0; left < width; left += STRIP, out += 2) {
            Columns c = {0};
            long corner = top * PATCH + left;
#pragma GCC unroll 4
            for (long j = 0; j < CELL; j++)
                add_row(&c, samples + corner + j * PATCH, template + corner + j * PATCH, how, weights);
            store_four(out, SUM_XX, pairs_of(c.xx), pairs_of(c.xy), pairs_of(c.yy),
                       vpaddlq_s16(c.weight));
            store_four(out, SUM_XR, pairs_of(c.xr), pairs_of(c.yr), vpaddlq_s16(c.x),
                       vpaddlq_s16(c.y));
            store_four(out, SUM_R, vpaddlq_s16(c.r), vpaddlq_s16(c.t), vpaddlq_s16(c.size),
                       vpaddlq_s16(c.outliers));
        }
}

static void narrow_neon(uint8_t *out, const int16_t *samples, int count)
{
    for (long i = 0; i < count; i += LANES) {
        uint8x8_t low = vqrshrun_n_s16(vld1q_s16(samples + i), SAMPLE_BITS);
        vst1q_u8(out + i, vqrshrun_high_n_s16(low, vld1q_s16(samples + i + 8), SAMPLE_BITS));
    }
}

const Kernels mien_kernels_neon = {"neon",    halve_neon,   blur_halve_neon,
                                   warp_neon, compare_neon, narrow_neon};
#endif
