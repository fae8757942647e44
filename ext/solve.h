#ifndef MIEN_SOLVE_H
#define MIEN_SOLVE_H

#include <stdbool.h>

/* Solves the first `size` normal equations in place by LDL', from the lower triangle of `h`,
 * whose rows are `stride` apart. False if the matrix is not positive definite. */
static inline bool solve(double *h, int stride, double *b, int size)
{
    for (int k = 0; k < size; k++) {
        double *pivot = h + k * stride + k;
        if (!(*pivot > 0))
            return false;
        double inverse = *pivot = 1 / *pivot;
        for (int i = k + 1; i < size; i++) {
            double ratio = h[i * stride + k] * inverse;
            for (int j = k + 1; j <= i; j++)
                h[i * stride + j] -= ratio * h[j * stride + k];
            b[i] -= ratio * b[k];
        }
    }
    for (int k = size - 1; k >= 0; k--) {
        for (int i = k + 1; i < size; i++)
            b[k] -= h[i * stride + k] * b[i];
        b[k] *= h[k * stride + k];
    }
    return true;
}

#endif
