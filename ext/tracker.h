/* Follows a face from frame to frame: the head, then nine regions relative to it
 * (Black and Yacoob, section 3). mien/face/tracker.py describes the results. */
#ifndef MIEN_TRACKER_H
#define MIEN_TRACKER_H

#include "fit.h"

enum { REGIONS = 9, PARTS = REGIONS + 1 };

typedef struct {
    Box home;
    double rigidity; /* its pixels' say in the head's motion, 0 to 1 */
    bool curved;     /* its motion has curvature */
    bool deforms;    /* its outline follows more than translation */
} Region;

/* The layout of RESULTS in tracker.py. */
typedef struct {
    double placement[2][3];
    double step[PARTS][PARAMETERS];
    double motion[PARTS][PARAMETERS];
    double travel[REGIONS][PARAMETERS];
    double shape[REGIONS][PARAMETERS];
    double outliers[PARTS];
    double change[PARTS];
    double inside[REGIONS];
    uint8_t patch[PATCH * PATCH];
} Results;

typedef struct {
    Region regions[REGIONS];
    double face_width; /* patch pixels */
    Results *results;

    float rigidity[GRID * GRID]; /* of each cell of the patch */
    uint8_t owner[GRID * GRID];  /* the nearest region */
    float usable[GRID * GRID];   /* 0 outside the frame, and small where the picture is clipped */
    float credit[GRID * GRID];   /* how well the cell has lately moved with the head */
    double nudge[PARAMETERS];    /* a motion of the patch to add after the next frame's */
    Pair pair;
} Tracker;

/* Finishes a zeroed tracker whose first three members are set. */
void tracker_init(Tracker *tracker, int levels, const Kernels *kernels);

void tracker_place(Tracker *tracker, Frame frame, const double placement[6], bool restart);

/* Corrects the placement by an affine map from patch to patch, as the next frame is tracked. */
void tracker_nudge(Tracker *tracker, const double correction[6]);

/* Bit k of `hidden` stands for region k. */
void tracker_track(Tracker *tracker, Frame frame, double dt, unsigned hidden);

#endif
