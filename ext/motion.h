/* Black and Yacoob's motion models (their equations 1 to 13), as maps of the plane. */
#ifndef MIEN_MOTION_H
#define MIEN_MOTION_H

#include <math.h>

enum { A0, A1, A2, A3, A4, A5, P0, P1, CURVE, PARAMETERS };

typedef struct {
    double x, y;
} Point;

/* Each coordinate is a polynomial with coefficients of 1, x, y, xx, xy and yy. */
typedef struct {
    double x[6], y[6];
} Map;

/* NaN gives `low`. */
static inline double limit(double value, double low, double high)
{
    return value > low ? (value < high ? value : high) : low;
}

static inline double quadratic_at(const double c[6], Point p)
{
    return c[0] + p.x * (c[1] + p.x * c[3] + p.y * c[4]) + p.y * (c[2] + p.y * c[5]);
}

static inline Point map_point(const Map *map, Point p)
{
    return (Point){quadratic_at(map->x, p), quadratic_at(map->y, p)};
}

/* Rewrites c(p) as a polynomial in q, where p = origin + zoom * q. */
static inline void substitute(double c[6], Point origin, double zoom)
{
    c[0] = quadratic_at(c, origin);
    c[1] = zoom * (c[1] + 2 * c[3] * origin.x + c[4] * origin.y);
    c[2] = zoom * (c[2] + 2 * c[5] * origin.y + c[4] * origin.x);
    for (int k = 3; k < 6; k++)
        c[k] *= zoom * zoom;
}

/* `outer` after each point has moved by a motion about `centre`. The motion passes through the
 * slope of `outer` at that centre, which is exact when `outer` is affine. */
static inline Map map_after(const Map *outer, const double m[PARAMETERS], Point centre)
{
    double u[6] = {m[A0], m[A1], m[A2], m[P0], m[P1], 0};
    double v[6] = {m[A3], m[A4], m[A5], m[CURVE], m[P0], m[P1]};
    substitute(u, (Point){-centre.x, -centre.y}, 1);
    substitute(v, (Point){-centre.x, -centre.y}, 1);
    Map slope = *outer, result;
    substitute(slope.x, centre, 1);
    substitute(slope.y, centre, 1);
    for (int k = 0; k < 6; k++) {
        result.x[k] = outer->x[k] + (slope.x[1] * u[k] + slope.x[2] * v[k]);
        result.y[k] = outer->y[k] + (slope.y[1] * u[k] + slope.y[2] * v[k]);
    }
    return result;
}

#endif
