/* One layer of the two pretrained networks, in a single pass over memory:
 * an optional 3x3 depthwise filter, a convolution, an optional shortcut and a leaky rectifier. */
#ifndef MIEN_LAYER_H
#define MIEN_LAYER_H

#include <stdbool.h>
#include <stddef.h>

enum {
    GROUP = 8,          /* channels that are computed together */
    QUAD = 4,           /* inputs that are read together */
    MAX_CHANNELS = 128, /* under a depthwise filter */
};

/* Pictures are rows of pixels of channels. The source includes whatever padding is read. */
typedef struct {
    const float *source;
    float *target;
    ptrdiff_t source_stride, target_stride; /* floats from one row to the next */
    ptrdiff_t channels, groups;             /* of the source; of the target, in GROUPs */
    ptrdiff_t side, stride;                 /* of the target; source pixels to one of its own */
    ptrdiff_t rows, span;                   /* of the kernel; the span is floats, in whole QUADs */
    const float *depthwise;                 /* [channels / GROUP][9][GROUP], or NULL */
    const float *weights;                   /* [groups][rows][span][GROUP] */
    const float *biases, *leaks;            /* [groups][GROUP]; a leak of 1 rectifies nothing */
    bool shortcut; /* adds the source to the sums, after 2x2 max pooling if the stride is 2 */
} Layer;

void layer_run(const Layer *layer);

#endif
