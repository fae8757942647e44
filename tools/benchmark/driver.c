/* The tracker without Python, for other processors and for sanitizers.
 * Reads what native.py writes, and writes the results after each frame. */
#include <stdio.h>
#include <stdlib.h>

#include "tracker.h"

static void take(void *into, size_t bytes)
{
    if (fread(into, 1, bytes, stdin) != bytes)
        exit(2);
}

static double number(void)
{
    double value;
    take(&value, sizeof value);
    return value;
}

static void take_region(Region *region)
{
    double v[7];
    take(v, sizeof v);
    *region = (Region){{v[0], v[1], v[2] - v[0], v[3] - v[1]}, v[4], v[5], v[6]};
}

static void take_frame(Tracker *tracker)
{
    struct {
        double width, height, dt, hidden, is_placed, placement[6];
    } call;
    take(&call, sizeof call);
    uint8_t *pixels = malloc(call.width * call.height); /* exactly, so that a stray read shows */
    take(pixels, call.width * call.height);
    Frame frame = {pixels, call.width, call.height, call.width};
    if (call.is_placed)
        tracker_place(tracker, frame, call.placement, true);
    else
        tracker_track(tracker, frame, call.dt, call.hidden);
    free(pixels);
}

int main(void)
{
    static Tracker tracker;
    static Results results;
    tracker.results = &results;
    tracker.face_width = number();
    int levels = number(), simd = number(), frames = number();
    for (int k = 0; k < REGIONS; k++)
        take_region(&tracker.regions[k]);
    tracker_init(&tracker, levels, simd ? mien_fastest_kernels() : &mien_kernels_c);
    while (frames--) {
        take_frame(&tracker);
        fwrite(&results, sizeof results, 1, stdout);
    }
    return 0;
}
