/* Gives the plain and the SIMD kernels the same random input, and requires the same bytes, also
 * round what they should write. Prints the SIMD kernels' name. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

enum { TRIALS = 300, LONGEST_ROW = 300, MAX_SAMPLE = 255 << SAMPLE_BITS };

static const Kernels *kernels[2];
static _Alignas(Cell) uint8_t outputs[2][(PATCH * PATCH / (CELL * CELL) + 1) * sizeof(Cell)];

static uint32_t random_bits(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 32;
}

/* The ends of the range, where arithmetic overflows, come up half of the time. */
static int between(int low, int high)
{
    uint32_t bits = random_bits();
    return bits & 1 ? low + (int)((bits >> 2) % (high - low + 1u)) : bits & 2 ? low : high;
}

/* Exactly as large as asked, so that the address sanitizer sees a stray read. */
static uint8_t *random_pixels(int count)
{
    uint8_t *pixels = malloc(count);
    for (int i = 0; i < count; i++)
        pixels[i] = between(0, 255);
    return pixels;
}

static int16_t *random_samples(int count)
{
    int16_t *samples = malloc(count * sizeof *samples);
    for (int i = 0; i < count; i++)
        samples[i] = between(0, MAX_SAMPLE);
    return samples;
}

static void check_halve(void)
{
    int count = between(1, LONGEST_ROW) / between(1, 9) + 1;
    uint8_t *upper = random_pixels(2 * count), *lower = random_pixels(2 * count);
    for (int k = 0; k < 2; k++)
        kernels[k]->halve(outputs[k] + 1, upper, lower, count);
    free(upper);
    free(lower);
}

static void check_blur_halve(void)
{
    int count = between(1, PLANE_SIDE / 2 - 1);
    uint8_t *rows = random_pixels(3 * PLANE_SIDE + 2 * count + 2);
    for (int k = 0; k < 2; k++)
        kernels[k]->blur_halve(outputs[k] + 1, rows, count);
    free(rows);
}

static void check_warp(void)
{
    uint8_t *plane = random_pixels(PLANE_BYTES);
    Warp warp = {.last_x = between(0, PLANE_SIDE - 1) << 8, .last_y = between(0, PLANE_SIDE - 1) << 8};
    static const int PLAUSIBLE_BITS[6] = {28, 21, 21, 12, 12, 12};
    int is_wild = random_bits() % 4 == 0;
    for (int k = 0; k < 6; k++) {
        int shift = is_wild ? 0 : 32 - PLAUSIBLE_BITS[k];
        warp.x[k] = (int32_t)random_bits() >> shift;
        warp.y[k] = (int32_t)random_bits() >> shift;
    }
    Box box = {between(-16, 64), between(-16, 64), STRIP * between(1, PATCH / STRIP),
               2 * between(1, PATCH / 2)};
    for (int k = 0; k < 2; k++)
        kernels[k]->warp((int16_t *)outputs[k] + 1, plane, &warp, box);
    free(plane);
}

static void check_compare(void)
{
    int width = STRIP * between(1, PATCH / STRIP - 1), height = CELL * between(1, PATCH / CELL - 1);
    int extent = (height - 1) * PATCH + width;
    int16_t *samples = random_samples(extent), *template = random_samples(extent + 2 * PATCH);
    Comparison how = {between(-32767, 32767), between(-8192, 8192),
                      between(0, 32767) >> between(0, 9), between(0, MAX_RESIDUAL)};
    for (int k = 0; k < 2; k++)
        kernels[k]->compare((Cell *)outputs[k] + 1, samples, template + PATCH, width, height, how);
    free(samples);
    free(template);
}

static void check_narrow(void)
{
    int count = 16 * between(1, 40);
    int16_t *samples = random_samples(count);
    for (int k = 0; k < 2; k++)
        kernels[k]->narrow(outputs[k] + 1, samples, count);
    free(samples);
}

static void repeat(const char *name, void (*check)(void))
{
    for (int trial = 0; trial < TRIALS; trial++) {
        memset(outputs, 0xA5, sizeof outputs);
        check();
        if (memcmp(outputs[0], outputs[1], sizeof outputs[0]) == 0)
            continue;
        int i = 0;
        while (outputs[0][i] == outputs[1][i])
            i++;
        fprintf(stderr, "%s, trial %d, byte %d: c gives %d and %s gives %d\n", name, trial, i,
                outputs[0][i], kernels[1]->name, outputs[1][i]);
        exit(1);
    }
}

int main(void)
{
    kernels[0] = &mien_kernels_c;
    kernels[1] = mien_fastest_kernels();
    repeat("halve", check_halve);
    repeat("blur_halve", check_blur_halve);
    repeat("warp", check_warp);
    repeat("compare", check_compare);
    repeat("narrow", check_narrow);
    puts(kernels[1]->name);
    return 0;
}
