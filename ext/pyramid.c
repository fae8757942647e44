#include "pyramid.h"

#include <string.h>

static const double MARGIN = 4;     /* patch pixels read beyond the patch, for unforeseen motion */
static const double FINEST = 1.8;   /* most pixels of level 0 to one of the patch */
static const double STICKING = 1.1; /* so that a face on the threshold keeps its reduction */

typedef struct {
    Point centre, reach;
} Bounds;

static Bounds bounds_of(const Map *placement, double margin)
{
    double middle = (PATCH - 1) / 2.0, half = middle + margin;
    return (Bounds){map_point(placement, (Point){middle, middle}),
                    {half * (fabs(placement->x[1]) + fabs(placement->x[2])),
                     half * (fabs(placement->y[1]) + fabs(placement->y[2]))}};
}

static int choose_reduction(const Map *placement, Bounds bounds, int last)
{
    double across = placement->x[1] * placement->x[1] + placement->y[1] * placement->y[1];
    double down = placement->x[2] * placement->x[2] + placement->y[2] * placement->y[2];
    double sharp = sqrt(fmax(across, down)) / FINEST;
    double fitting = 2 * fmax(bounds.reach.x, bounds.reach.y) / (PLANE_SIDE - 12);
    double least = fmax(sharp, fitting);
    if (last >= fmax(sharp / STICKING, fitting) && last < 2 * least * STICKING)
        return last;
    int reduction = 1;
    while (reduction < least && reduction < MAX_REDUCTION)
        reduction *= 2;
    return reduction;
}

static int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

/* Averages all the columns of two rows: the other rows of a large face are never fetched. */
static void reduce_row(const Kernels *kernels, uint8_t *out, const uint8_t *upper,
                       const uint8_t *lower, int count, int reduction)
{
    uint8_t halves[2][PLANE_SIDE * MAX_REDUCTION / 2];
    if (reduction == 1)
        memcpy(out, upper, count);
    for (int side = 0; reduction > 1; side = !side) {
        reduction /= 2;
        uint8_t *half = reduction == 1 ? out : halves[side];
        kernels->halve(half, upper, lower, count * reduction);
        upper = lower = half;
    }
}

static const uint8_t *frame_row(Frame frame, int y)
{
    return frame.pixels + clamp(y, 0, frame.height - 1) * frame.stride;
}

/* The box is in reduced pixels. Beyond the frame, its edge is repeated. */
static void crop(const Kernels *kernels, Plane *plane, Frame frame, Box box, int reduction)
{
    int upper_row = reduction / 4, lower_row = 3 * reduction / 4;
    int first = clamp(-box.left, 0, box.width);
    int end = clamp(frame.width / reduction - box.left, first, box.width);
    for (int j = 0; j < box.height; j++) {
        const uint8_t *upper = frame_row(frame, (box.top + j) * reduction + upper_row);
        const uint8_t *lower = frame_row(frame, (box.top + j) * reduction + lower_row);
        uint8_t *out = plane->pixels + j * PLANE_SIDE;
        int start = (box.left + first) * reduction;
        if (first > 0)
            memset(out, upper[0], first);
        if (end > first)
            reduce_row(kernels, out + first, upper + start, lower + start, end - first, reduction);
        if (end < box.width)
            memset(out + end, upper[frame.width - 1], box.width - end);
    }
    plane->width = box.width;
    plane->height = box.height;
    plane->spacing = reduction;
    plane->origin = (Point){box.left * reduction + (reduction - 1) / 2.0,
                            box.top * reduction + (upper_row + lower_row) / 2.0};
}

static void shrink(const Kernels *kernels, Plane *coarse, const Plane *fine)
{
    coarse->width = fine->width / 2 - 1;
    coarse->height = fine->height / 2 - 1;
    coarse->spacing = 2 * fine->spacing;
    coarse->origin = (Point){fine->origin.x + 1.5 * fine->spacing,
                             fine->origin.y + 1.5 * fine->spacing};
    for (int j = 0; j < coarse->height; j++)
        kernels->blur_halve(coarse->pixels + j * PLANE_SIDE, fine->pixels + 2 * j * PLANE_SIDE,
                            coarse->width);
}

/* Starts fall on a grid that every level shares, so a still picture gives the same pixels. */
static void span(double centre, double reach, int reduction, int *start, int *size)
{
    int grid = 1 << (MAX_LEVELS - 1);
    *start = grid * (int)floor(((centre - reach) / reduction - 1) / grid);
    *size = clamp((int)ceil((centre + reach) / reduction) + 1 - *start, 4 * grid, PLANE_SIDE);
}

void pyramid_build(Pyramid *pyramid, Frame frame, const Map *placement)
{
    Bounds bounds = bounds_of(placement, MARGIN);
    int reduction = pyramid->reduction = choose_reduction(placement, bounds, pyramid->reduction);
    Box box;
    span(bounds.centre.x, bounds.reach.x, reduction, &box.left, &box.width);
    span(bounds.centre.y, bounds.reach.y, reduction, &box.top, &box.height);
    crop(pyramid->kernels, pyramid->planes, frame, box, reduction);
    for (int level = 1; level < pyramid->levels; level++)
        shrink(pyramid->kernels, &pyramid->planes[level], &pyramid->planes[level - 1]);
}

bool pyramid_covers(const Pyramid *pyramid, const Map *placement)
{
    const Plane *plane = pyramid->planes;
    Bounds b = bounds_of(placement, 0);
    Point middle = {b.centre.x - plane->origin.x, b.centre.y - plane->origin.y};
    return middle.x >= b.reach.x && middle.x + b.reach.x <= (plane->width - 1) * plane->spacing &&
           middle.y >= b.reach.y && middle.y + b.reach.y <= (plane->height - 1) * plane->spacing;
}

static void to_fixed(uint32_t out[6], double c[6], int level, double origin, double spacing)
{
    substitute(c, (Point){in_patch(0, level), in_patch(0, level)}, 1 << level);
    c[0] -= origin;
    double unit = (1 << COORDINATE_BITS) / spacing;
    for (int k = 0; k < 6; k++)
        out[k] = (uint32_t)(int64_t)(limit(c[k] * unit, -1e15, 1e15) + (c[k] < 0 ? -0.5 : 0.5));
}

void pyramid_sample(const Pyramid *pyramid, int level, const Map *map, Box box, int16_t *out)
{
    const Plane *plane = &pyramid->planes[level];
    Warp warp = {.last_x = (plane->width - 1) << 8, .last_y = (plane->height - 1) << 8};
    Map copy = *map;
    to_fixed(warp.x, copy.x, level, plane->origin.x, plane->spacing);
    to_fixed(warp.y, copy.y, level, plane->origin.y, plane->spacing);
    /* The kernel drops all but seven bits of x and eight of y; these make that a rounding. */
    warp.x[0] += 1 << (COORDINATE_BITS - 8);
    warp.y[0] += 1 << (COORDINATE_BITS - 9);
    pyramid->kernels->warp(out, plane->pixels, &warp, box);
}
