/* The face's part of a frame, reduced to about the patch's resolution and then halved again. */
#ifndef MIEN_PYRAMID_H
#define MIEN_PYRAMID_H

#include <stdbool.h>
#include <stddef.h>

#include "kernels.h"
#include "motion.h"

enum { MAX_LEVELS = 4, MAX_REDUCTION = 32 };

typedef struct {
    const uint8_t *pixels;
    int width, height;
    ptrdiff_t stride;
} Frame;

typedef struct {
    uint8_t pixels[PLANE_BYTES];
    int width, height;
    Point origin;   /* of the first pixel's centre, in the frame */
    double spacing; /* frame pixels from one pixel to the next */
} Plane;

typedef struct {
    const Kernels *kernels;
    int levels;
    int reduction; /* frame pixels to one of level 0: a power of two, or 0 to choose afresh */
    Plane planes[MAX_LEVELS];
} Pyramid;

/* Reads the pixels round the patch, given the affine map from the patch to the frame. */
void pyramid_build(Pyramid *pyramid, Frame frame, const Map *placement);

bool pyramid_covers(const Pyramid *pyramid, const Map *placement);

/* Samples a box of the patch's own pyramid, given the map from the patch to the frame. */
void pyramid_sample(const Pyramid *pyramid, int level, const Map *map, Box box, int16_t *out);

/* Where a coordinate of the patch's pyramid lies in the patch. */
static inline double in_patch(double coordinate, int level)
{
    return (coordinate + 0.5) * (1 << level) - 0.5;
}

#endif
