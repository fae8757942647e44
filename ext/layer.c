/* Written in the compiler's own vectors, which become NEON, AVX2 or SSE. */
#include "layer.h"

#include <stdint.h>

/* A tile is as many pixels as can keep their sums in registers. */
#ifdef __aarch64__
#include <arm_neon.h>
enum { LANES = 4, TILE = 6 };
typedef float32x4_t Vector;
/* NEON multiplies by one lane of a register, which the compiler does not find by itself. */
#define ADD_PRODUCT(sum, vector, quad, k) sum = vfmaq_laneq_f32(sum, vector, vld1q_f32(quad), k)
#else
enum { LANES = 8, TILE = 8 };
typedef float Vector __attribute__((vector_size(4 * LANES)));
#define ADD_PRODUCT(sum, vector, quad, k) sum += (vector) * (quad)[k]
#endif
enum { PARTS = GROUP / LANES };

typedef Vector Unaligned __attribute__((aligned(4), may_alias));
typedef int32_t Mask __attribute__((vector_size(4 * LANES)));

#define INLINE static inline __attribute__((always_inline))
#define EACH(index, count) _Pragma("GCC unroll 9") for (int index = 0; index < (count); index++)
#define AT(floats) ((Unaligned *)(floats))

INLINE void filter(float out[TILE][MAX_CHANNELS], const Layer *l, const float *const *in,
                   int pixels)
{
    for (ptrdiff_t c = 0; c < l->channels; c += GROUP) {
        Vector weights[9][PARTS];
        EACH(tap, 9) EACH(part, PARTS)
            weights[tap][part] = AT(l->depthwise + 9 * c)[tap * PARTS + part];
        for (ptrdiff_t p = 0; p < pixels; p++) {
            Vector sums[PARTS] = {{0}};
            EACH(tap, 9) EACH(part, PARTS) {
                ptrdiff_t offset = tap / 3 * l->source_stride + tap % 3 * l->channels;
                sums[part] += weights[tap][part] * AT(in[p] + c + offset)[part];
            }
            EACH(part, PARTS)
                AT(out[p] + c)[part] = sums[part];
        }
    }
}

INLINE void raise_to(Vector *value, const float *floats)
{
    Mask larger = *AT(floats) > *value;
    *value = (Vector)((larger & (Mask)*AT(floats)) | (~larger & (Mask)*value));
}

INLINE void add_shortcut(Vector sums[TILE][PARTS], const Layer *l, const float *const *in,
                         ptrdiff_t channel, int pixels)
{
    ptrdiff_t down = l->source_stride, across = l->channels;
    if (l->stride == 1) {
        EACH(p, pixels) EACH(part, PARTS)
            sums[p][part] += AT(in[p] + channel + down + across)[part];
        return;
    }
    EACH(p, pixels) EACH(part, PARTS) {
        const float *corner = in[p] + channel + part * LANES;
        Vector most = *AT(corner);
        raise_to(&most, corner + across);
        raise_to(&most, corner + down);
        raise_to(&most, corner + down + across);
        sums[p][part] += most;
    }
}

INLINE void add_products(Vector sums[TILE][PARTS], const Layer *l, const float *weights,
                         const float *const *in, int pixels)
{
    for (ptrdiff_t row = 0; row < l->rows; row++) {
        ptrdiff_t start = row * l->source_stride;
        for (ptrdiff_t i = start; i < start + l->span; i += QUAD, weights += QUAD * GROUP)
            EACH(p, pixels) EACH(part, PARTS) {
                ADD_PRODUCT(sums[p][part], AT(weights)[part], in[p] + i, 0);
                ADD_PRODUCT(sums[p][part], AT(weights + GROUP)[part], in[p] + i, 1);
                ADD_PRODUCT(sums[p][part], AT(weights + 2 * GROUP)[part], in[p] + i, 2);
                ADD_PRODUCT(sums[p][part], AT(weights + 3 * GROUP)[part], in[p] + i, 3);
            }
    }
}

INLINE void run_tile(const Layer *l, const float *const *in, float *const *out,
                     int pixels)
{
    float filtered[TILE][MAX_CHANNELS];
    const float *inputs[TILE];
    EACH(p, pixels)
        inputs[p] = l->depthwise ? filtered[p] : in[p];
    if (l->depthwise)
        filter(filtered, l, in, pixels);
    const float *weights = l->weights;
    for (ptrdiff_t c = 0; c < l->groups * GROUP; c += GROUP, weights += l->rows * l->span * GROUP) {
        Vector sums[TILE][PARTS];
        EACH(p, pixels) EACH(part, PARTS)
            sums[p][part] = AT(l->biases + c)[part];
        if (l->shortcut && c < l->channels)
            add_shortcut(sums, l, in, c, pixels);
        add_products(sums, l, weights, inputs, pixels);
        Vector loss[PARTS];
        EACH(part, PARTS)
            loss[part] = 1 - AT(l->leaks + c)[part];
        EACH(p, pixels) EACH(part, PARTS) {
            Vector sum = sums[p][part];
            AT(out[p] + c)[part] = sum - loss[part] * (Vector)((Mask)sum & (sum < 0));
        }
    }
}

/* Takes a copy, so that the compiler knows that no store changes it. */
INLINE void run(Layer l)
{
    const float *in[TILE];
    float *out[TILE];
    ptrdiff_t waiting = 0;
    for (ptrdiff_t y = 0; y < l.side; y++)
        for (ptrdiff_t x = 0; x < l.side; x++) {
            in[waiting] = l.source + (y * l.source_stride + x * l.channels) * l.stride;
            out[waiting++] = l.target + y * l.target_stride + x * l.groups * GROUP;
            if (waiting == TILE) {
                run_tile(&l, in, out, TILE);
                waiting = 0;
            }
        }
    while (waiting--)
        run_tile(&l, in + waiting, out + waiting, 1);
}

#ifdef __x86_64__
__attribute__((target("avx2,fma"))) static void run_avx2(const Layer *layer)
{
    run(*layer);
}
#endif

void layer_run(const Layer *layer)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        run_avx2(layer);
        return;
    }
#endif
    run(*layer);
}
