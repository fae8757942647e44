/* Robust, coarse-to-fine estimation of one part's motion (Black and Yacoob, section 3.2). */
#ifndef MIEN_FIT_H
#define MIEN_FIT_H

#include "pyramid.h"
#include "regression.h"

enum { GRID = PATCH / CELL };

/* The last frame's patch and this frame's pixels. */
typedef struct {
    int16_t templates[MAX_LEVELS][PATCH * PATCH];
    double brightness; /* the template's, in grey levels */
    double dt;         /* seconds between the two */
    Pyramid pyramid;
} Pair;

/* The head or a region. */
typedef struct {
    Box support;        /* in the patch */
    Point centre;       /* of the motion model */
    const Map *carrier; /* from the patch to the frame, before this part's own motion */
    const float *trust; /* GRID by GRID cells of the patch */
    Prior prior;
    bool rigid; /* it deforms only as it turns */
} Part;

typedef struct {
    double values[UNKNOWNS];
    Residuals residuals; /* after the fit */
    double change;       /* mean absolute residual that the carrier and the light leave */
} Estimate;

/* Starts from a guess, and searches more widely if that ends badly. `agreement` receives how well
 * each cell of the support fits, row after row. */
Estimate fit_head(const Pair *pair, const Part *head, const double guess[PARAMETERS],
                  float *agreement);

/* Takes its light from the head. */
Estimate fit_region(const Pair *pair, const Part *region, const Estimate *head);

/* The residuals of a region that is given no motion of its own. */
Estimate compare_region(const Pair *pair, const Part *region, const Estimate *head);

#endif
