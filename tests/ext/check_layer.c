/* Random layers against their definition, in arrays with no room to spare. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "layer.h"

static float *random_floats(size_t count)
{
    float *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = rand() % 201 / 100.0f - 1;
    return values;
}

static double input_at(const Layer *l, const float *corner, int row, int i)
{
    if (!l->depthwise)
        return corner[row * l->source_stride + i];
    double sum = 0;
    for (int tap = 0; tap < 9; tap++)
        sum += l->depthwise[(i / GROUP * 9 + tap) * GROUP + i % GROUP] *
               corner[tap / 3 * l->source_stride + tap % 3 * l->channels + i];
    return sum;
}

static double expected(const Layer *l, int x, int y, int c)
{
    ptrdiff_t down = l->source_stride, across = l->channels;
    const float *corner = l->source + (y * down + x * across) * l->stride;
    double sum = l->biases[c];
    for (int row = 0; row < l->rows; row++)
        for (int i = 0; i < l->span; i++)
            sum += input_at(l, corner, row, i) *
                   l->weights[((c / GROUP * l->rows + row) * l->span + i) * GROUP + c % GROUP];
    if (l->shortcut && c < l->channels) {
        const float *p = corner + c;
        double pooled = fmax(fmax(p[0], p[across]), fmax(p[down], p[down + across]));
        sum += l->stride == 1 ? p[down + across] : pooled;
    }
    return sum < 0 ? sum * l->leaks[c] : sum;
}

static Layer random_layer(bool filtered)
{
    Layer l = {.groups = 1 + rand() % 3, .side = 1 + rand() % 7, .stride = 1 + rand() % 2};
    l.channels = filtered ? GROUP * (1 + rand() % 3) : 1 + rand() % 9;
    l.rows = filtered ? 1 : 1 + rand() % 5;
    l.span = filtered ? l.channels : QUAD * (1 + rand() % 3);
    l.shortcut = filtered && rand() % 4;
    ptrdiff_t last = (l.side - 1) * l.stride;
    l.source_stride = last * l.channels + (filtered ? 3 * l.channels : l.span);
    l.target_stride = l.side * l.groups * GROUP;
    l.source = random_floats((last + (filtered ? 3 : l.rows)) * l.source_stride);
    l.target = random_floats(l.side * l.target_stride);
    l.depthwise = filtered ? random_floats(9 * l.channels) : NULL;
    l.weights = random_floats(l.groups * l.rows * l.span * GROUP);
    l.biases = random_floats(l.groups * GROUP);
    l.leaks = random_floats(l.groups * GROUP);
    return l;
}

int main(void)
{
    static Layer layers[80]; /* kept, so that their arrays are not leaks */
    for (int trial = 0; trial < 80; trial++) {
        Layer *l = &layers[trial];
        *l = random_layer(trial % 2);
        layer_run(l);
        int outputs = l->groups * GROUP;
        for (int k = 0; k < l->side * l->target_stride; k++) {
            double right = expected(l, k / outputs % l->side, k / l->target_stride, k % outputs);
            if (!(fabs(l->target[k] - right) < 1e-4)) {
                printf("layer %d, float %d: %g is not %g\n", trial, k, l->target[k], right);
                return 1;
            }
        }
    }
    puts("same");
    return 0;
}
