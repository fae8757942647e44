/* The kernels in plain C, which define the right answer. */
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

const uint8_t mien_weights[WEIGHT_STEPS] = {248, 197, 132, 82, 50, 31, 19, 13,
                                            8,   6,   4,   2,  1,  0,  0,  0};

static inline int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

/* A rounded Q15 product, which is one instruction in both SIMD sets. */
static inline int scale(int value, int q15)
{
    return (value * q15 + (1 << 14)) >> 15;
}

static void halve_c(uint8_t *out, const uint8_t *upper, const uint8_t *lower, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = (upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1] + 2) >> 2;
}

static inline int blur_column(const uint8_t *top)
{
    return top[0] + 3 * (top[PLANE_SIDE] + top[2 * PLANE_SIDE]) + top[3 * PLANE_SIDE];
}

static void blur_halve_c(uint8_t *out, const uint8_t *rows, int count)
{
    int first = blur_column(rows), second = blur_column(rows + 1);
    for (int i = 0; i < count; i++) {
        int third = blur_column(rows + 2 * i + 2), fourth = blur_column(rows + 2 * i + 3);
        out[i] = (first + 3 * (second + third) + fourth + 32) >> 6;
        first = third;
        second = fourth;
    }
}

/* x and y are Q8. Rows are blended in Q7, which just fits a signed 16-bit lane. */
static inline int16_t interpolate(const uint8_t *plane, int x, int y)
{
    const uint8_t *corner = plane + (y >> 8) * PLANE_SIDE + (x >> 8);
    int right = (x & 255) >> 1, left = 128 - right;
    int upper = corner[0] * left + corner[1] * right;
    int lower = corner[PLANE_SIDE] * left + corner[PLANE_SIDE + 1] * right;
    int shift = 7 - SAMPLE_BITS;
    return (upper + scale(lower - upper, (y & 255) << 7) + (1 << (shift - 1))) >> shift;
}

static void warp_c(int16_t *out, const uint8_t *plane, const Warp *warp, Box box)
{
    const Warp w = *warp;
    for (int j = box.top; j < box.top + box.height; j++, out += PATCH) {
        uint32_t x = polynomial_at(w.x, box.left, j), dx = polynomial_at(w.x, box.left + 1, j) - x;
        uint32_t y = polynomial_at(w.y, box.left, j), dy = polynomial_at(w.y, box.left + 1, j) - y;
        for (int i = 0; i < box.width; i++) {
            out[i] = interpolate(plane, clamp((int32_t)x >> (COORDINATE_BITS - 8), 0, w.last_x),
                                 clamp((int32_t)y >> (COORDINATE_BITS - 8), 0, w.last_y));
            x += dx, dx += 2 * w.x[3];
            y += dy, dy += 2 * w.y[3];
        }
    }
}

static inline void add_pixel(Cell sums, int sample, const int16_t *t, Comparison how)
{
    int expected = *t + scale(*t, how.gain) + how.offset;
    int r = clamp(sample - expected, -MAX_RESIDUAL, MAX_RESIDUAL), size = abs(r);
    int weight = mien_weights[clamp((size * how.sharpness) >> 15, 0, WEIGHT_STEPS - 1)];
    int q15 = weight << (15 - WEIGHT_BITS);
    int x = t[1] - t[-1], wx = scale(x, q15);
    int y = t[PATCH] - t[-PATCH], wy = scale(y, q15);
    sums[SUM_XX] += wx * x;
    sums[SUM_XY] += wx * y;
    sums[SUM_YY] += wy * y;
    sums[SUM_WEIGHT] += weight;
    sums[SUM_XR] += wx * r;
    sums[SUM_YR] += wy * r;
    sums[SUM_X] += wx;
    sums[SUM_Y] += wy;
    sums[SUM_R] += scale(r, q15);
    sums[SUM_T] += scale(*t, q15);
    sums[SUM_ABS] += size;
    sums[SUM_OUTLIERS] += size > how.outlier;
}

static void compare_c(Cell *out, const int16_t *samples, const int16_t *template, int width,
                      int height, Comparison how)
{
    for (int top = 0; top < height; top += CELL)
        for (int left = 0; left < width; left += CELL) {
            Cell sums = {0};
            for (int j = top; j < top + CELL; j++)
                for (int i = left; i < left + CELL; i++)
                    add_pixel(sums, samples[j * PATCH + i], template + j * PATCH + i, how);
            memcpy(out++, sums, sizeof sums);
        }
}

static void narrow_c(uint8_t *out, const int16_t *samples, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = (samples[i] + (1 << (SAMPLE_BITS - 1))) >> SAMPLE_BITS;
}

const Kernels mien_kernels_c = {"c", halve_c, blur_halve_c, warp_c, compare_c, narrow_c};

const Kernels *mien_fastest_kernels(void)
{
#if HAVE_NEON
    return &mien_kernels_neon;
#elif HAVE_AVX2
    return __builtin_cpu_supports("avx2") ? &mien_kernels_avx2 : &mien_kernels_c;
#else
    return &mien_kernels_c;
#endif
}
