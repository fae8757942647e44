/* The per-pixel work of the tracker, all in integers.
 * kernels_c.c defines the answers; the NEON and AVX2 kernels match it bit for bit. */
#ifndef MIEN_KERNELS_H
#define MIEN_KERNELS_H

#include <stdint.h>

#if defined(__aarch64__) && defined(__GNUC__)
#define HAVE_NEON 1
#elif defined(__x86_64__) && defined(__GNUC__)
#define HAVE_AVX2 1
#endif

enum {
    PLANE_SIDE = 256, /* a plane's row stride and largest size, so an offset fits 16 bits */
    PLANE_BYTES = PLANE_SIDE * (PLANE_SIDE + 2), /* interpolation reads past the last pixel */
    PATCH = 96,       /* the patch's size, and the row stride of all samples */
    COORDINATE_BITS = 20,
    SAMPLE_BITS = 4,  /* samples are grey levels in Q4: 0 to 4080 */
    WEIGHT_BITS = 8,
    WEIGHT_STEPS = 16,
    STEPS_PER_SIGMA = 4,
    MAX_RESIDUAL = 4095,
    CELL = 4,         /* pixels a side */
    STRIP = 8,        /* the widths given to `warp` and `compare` are multiples of this */
};

typedef struct {
    int left, top, width, height;
} Box;

/* Where each sample is taken: x and y are polynomials in its column i and row j, with Q20
 * coefficients of 1, i, j, ii, ij and jj, evaluated modulo 2^32 and clamped to the plane. */
typedef struct {
    uint32_t x[6], y[6];
    uint16_t last_x, last_y; /* the plane's last pixel, in Q8 */
} Warp;

typedef struct {
    int16_t gain;      /* Q15, less one */
    int16_t offset;    /* Q4, within +-8192 */
    int16_t sharpness; /* Q15, not negative: weight steps per unit of residual */
    int16_t outlier;   /* Q4: the largest residual that is not counted as one */
} Comparison;

/* Sums over one cell. x and y are the template's central differences, t is the template and
 * r the residual, all under 2^12, so sixteen weighted products stay under 2^28. */
enum {
    SUM_XX, SUM_XY, SUM_YY, SUM_WEIGHT,
    SUM_XR, SUM_YR, SUM_X, SUM_Y,
    SUM_R, SUM_T, SUM_ABS, SUM_OUTLIERS, /* the last two are not weighted */
    SUMS
};
typedef int32_t Cell[SUMS];

/* The Geman-McClure weight (1 + (r / sigma)^2)^-2 in the middle of each step, in Q8. */
extern const uint8_t mien_weights[WEIGHT_STEPS];

typedef struct {
    const char *name;
    /* out[i] is the mean of pixels 2i and 2i + 1 of two rows. */
    void (*halve)(uint8_t *out, const uint8_t *upper, const uint8_t *lower, int count);
    /* out[i] is pixels 2i to 2i + 3 of four rows of a plane under a 1 3 3 1 filter. */
    void (*blur_halve)(uint8_t *out, const uint8_t *rows, int count);
    /* Bilinear samples of a plane for a box of even height; out[0] is its corner. */
    void (*warp)(int16_t *out, const uint8_t *plane, const Warp *warp, Box box);
    /* Row after row of cells. The height is a multiple of CELL; the template has a border. */
    void (*compare)(Cell *out, const int16_t *samples, const int16_t *template, int width,
                    int height, Comparison how);
    /* Rounds samples to grey levels. The count is a multiple of 16. */
    void (*narrow)(uint8_t *out, const int16_t *samples, int count);
} Kernels;

extern const Kernels mien_kernels_c, mien_kernels_neon, mien_kernels_avx2;

/* The fastest kernels that this processor runs. */
const Kernels *mien_fastest_kernels(void);

static inline uint32_t polynomial_at(const uint32_t c[6], uint32_t i, uint32_t j)
{
    return c[0] + i * (c[1] + i * c[3] + j * c[4]) + j * (c[2] + j * c[5]);
}

#endif
