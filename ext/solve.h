#ifndef MIEN_SOLVE_H
#define MIEN_SOLVE_H

#include <stdbool.h>

/* Solves the first `size` normal equations in place by LDL', from the lower triangle of `h`.
 * False if the matrix is not positive definite. */
static inline bool solve(int width, double h[][width], double b[], int size)
{
    double inverse[width];
    for (int k = 0; k < size; k++) {
        if (!(h[k][k] > 0))
            return false;
        inverse[k] = 1 / h[k][k];
        for (int i = k + 1; i < size; i++) {
            double ratio = h[i][k] * inverse[k];
            for (int j = k + 1; j <= i; j++)
                h[i][j] -= ratio * h[j][k];
            b[i] -= ratio * b[k];
        }
    }
    for (int k = size - 1; k >= 0; k--) {
        for (int i = k + 1; i < size; i++)
            b[k] -= h[i][k] * b[i];
        b[k] *= inverse[k];
    }
    return true;
}

#endif
