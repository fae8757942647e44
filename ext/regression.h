/* One reweighted Gauss-Newton step on Black and Yacoob's equation 16, from sums over cells.
 * The models are evaluated once a cell. That slows convergence a little and does not move its
 * end, since the warp that gives the residuals is exact at every pixel. */
#ifndef MIEN_REGRESSION_H
#define MIEN_REGRESSION_H

#include "kernels.h"
#include "motion.h"

/* Light follows the motion's parameters: grey levels added at twice the face's brightness
 * beyond those added at its brightness, and the latter. */
enum { GAIN = PARAMETERS, OFFSET, UNKNOWNS };

typedef struct {
    Cell *cells;
    const float *trust; /* 0 to 1 for each cell */
    float *agreement;   /* receives how well each cell fits, 0 to 1 */
    int columns, rows;
    Point first;       /* the first cell's centre from the model's, in patch pixels */
    double zoom;       /* patch pixels to one pixel of the cells */
    double brightness; /* grey levels */
    double tolerance;  /* patch pixels of motion left in a cell at which its say is halved */
} Evidence;

typedef struct {
    double outliers; /* share of the trusted pixels */
    double change;   /* their mean absolute residual, in grey levels */
    double noise;    /* the same over the cells that agree */
} Residuals;

/* How far things are expected to stray from zero. */
typedef struct {
    double spread[UNKNOWNS]; /* 0 leaves an unknown out */
    double strain;           /* of a1 - a5 and of a2 + a4; 0 expects nothing of them */
} Prior;

/* `step` receives what to add to `estimate`. */
Residuals regress(const Evidence *evidence, const Prior *prior, const double estimate[UNKNOWNS],
                  double step[UNKNOWNS]);

#endif
