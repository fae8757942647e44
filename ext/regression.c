#include "regression.h"

#include <stdbool.h>
#include <string.h>

#include "solve.h"

enum { DEGREES = 5, LANES = 4 };
static const float AREA = CELL * CELL;
static const float SAMPLE = 1 << SAMPLE_BITS;
static const float WEIGHT = 1 << WEIGHT_BITS;
/* A cell with this slope, as a share of the brightness per patch pixel, has half its say.
 * Otherwise one hard edge, such as an occluder's, would outvote the whole face. */
static const float STRONG_SLOPE = 0.15f;
/* A residual's variance, as a multiple of the squared noise and times a good cell's say. */
static const double VARIANCE_PER_NOISE = 0.4;
static const double LEAST_NOISE = 0.3; /* grey levels */

/* Sums of x^i y^j times four quantities, in the order of the cell's own sums. */
typedef struct {
    float square[DEGREES][DEGREES][LANES]; /* xx, xy, yy, weight */
    float linear[3][3][LANES];             /* xr, yr, x, y */
    float shaded[3][3][LANES];             /* the same, times the cell's shade */
    float light[LANES];                    /* r, shade r, shade weight, shade^2 weight */
    float say, agreed, trust, absolute, outliers;
} Moments;

/* Equation 10: the powers of x and y that each parameter adds to u and to v, or -1 for none. */
static const struct {
    signed char x, y;
} POWERS[PARAMETERS][2] = {
    [A0] = {{0, 0}, {-1, -1}}, [A1] = {{1, 0}, {-1, -1}}, [A2] = {{0, 1}, {-1, -1}},
    [A3] = {{-1, -1}, {0, 0}}, [A4] = {{-1, -1}, {1, 0}}, [A5] = {{-1, -1}, {0, 1}},
    [P0] = {{2, 0}, {1, 1}},   [P1] = {{1, 1}, {0, 2}},   [CURVE] = {{-1, -1}, {2, 0}},
};

static inline void add_scaled(float *restrict sum, const float *restrict term, float factor)
{
    for (int lane = 0; lane < LANES; lane++)
        sum[lane] += factor * term[lane];
}

/* An occluder is a patch of outliers, or of inliers that move together some other way. */
static inline float agreement_of(const float sums[SUMS], float strong, float tolerance)
{
    float inliers = sums[SUM_WEIGHT] * (1 / (AREA * WEIGHT));
    float texture = sums[SUM_XX] + sums[SUM_YY] + strong * 0.01f;
    float pull = sums[SUM_XR] * sums[SUM_XR] + sums[SUM_YR] * sums[SUM_YR];
    float allowed = tolerance * texture * texture;
    return inliers * inliers * inliers * allowed / (allowed + pull);
}

static void add_row(Moments *m, const Evidence *e, int row, bool with_light)
{
    float square[DEGREES][LANES] = {{0}}, linear[3][LANES] = {{0}}, shaded[3][LANES] = {{0}};
    float edge = 2 * SAMPLE * STRONG_SLOPE * e->brightness, strong = AREA * edge * edge;
    float tolerance = e->tolerance * e->tolerance / (4 * e->zoom * e->zoom);
    float to_shade = WEIGHT / (SAMPLE * e->brightness), pitch = CELL * e->zoom, x = e->first.x;
    for (int k = row * e->columns; k < (row + 1) * e->columns; k++, x += pitch) {
        float sums[SUMS], trust = e->trust[k];
        for (int s = 0; s < SUMS; s++)
            sums[s] = (float)e->cells[k][s];
        float agreement = e->agreement[k] = agreement_of(sums, strong, tolerance);
        float say = trust * agreement * strong / (strong + sums[SUM_XX] + sums[SUM_YY]);
        float factor = say;
        for (int i = 0; i < DEGREES; i++, factor *= x) {
            add_scaled(square[i], sums + SUM_XX, factor);
            if (i < 3)
                add_scaled(linear[i], sums + SUM_XR, factor);
        }
        m->say += say;
        m->agreed += say * sums[SUM_ABS];
        m->trust += trust;
        m->absolute += trust * sums[SUM_ABS];
        m->outliers += trust * sums[SUM_OUTLIERS];
        if (!with_light)
            continue;
        float shade = sums[SUM_T] * to_shade / (sums[SUM_WEIGHT] + 1) - 1;
        float lit = shade * sums[SUM_WEIGHT];
        add_scaled(m->light, (float[]){sums[SUM_R], shade * sums[SUM_R], lit, shade * lit}, say);
        factor = say * shade;
        for (int i = 0; i < 3; i++, factor *= x)
            add_scaled(shaded[i], sums + SUM_XR, factor);
    }
    float y = e->first.y + row * pitch, power = 1;
    for (int j = 0; j < DEGREES; j++, power *= y)
        for (int i = 0; i + j < DEGREES; i++) {
            add_scaled(m->square[i][j], square[i], power);
            if (i + j < 3) {
                add_scaled(m->linear[i][j], linear[i], power);
                add_scaled(m->shaded[i][j], shaded[i], power);
            }
        }
}

/* The sum, over u and v, of a moment for parameter `a`; `lane` is that of u. */
static inline double project(const float moments[3][3][LANES], int a, int lane)
{
    double sum = 0;
    for (int axis = 0; axis < 2; axis++)
        if (POWERS[a][axis].x >= 0)
            sum += moments[POWERS[a][axis].x][POWERS[a][axis].y][lane + axis];
    return sum;
}

static inline double project_pair(const Moments *m, int a, int b)
{
    double sum = 0;
    for (int p = 0; p < 2; p++)
        for (int q = 0; q < 2; q++)
            if (POWERS[a][p].x >= 0 && POWERS[b][q].x >= 0)
                sum += m->square[POWERS[a][p].x + POWERS[b][q].x][POWERS[a][p].y + POWERS[b][q].y]
                                [SUM_XX + p + q];
    return sum;
}

/* The lower triangle and right-hand side, in grey levels and patch pixels. */
static void normal_equations(const Moments *m, double zoom, double h[UNKNOWNS][UNKNOWNS],
                             double b[UNKNOWNS])
{
    double slope = 1 / (2 * SAMPLE * zoom);
#pragma GCC unroll 9
    for (int a = 0; a < PARAMETERS; a++) {
#pragma GCC unroll 9
        for (int c = 0; c <= a; c++)
            h[a][c] = slope * slope * project_pair(m, a, c);
        b[a] = -slope / SAMPLE * project(m->linear, a, 0);
        h[GAIN][a] = -slope * project(m->shaded, a, SUM_X - SUM_XR);
        h[OFFSET][a] = -slope * project(m->linear, a, SUM_X - SUM_XR);
    }
    b[OFFSET] = m->light[0] / SAMPLE;
    b[GAIN] = m->light[1] / SAMPLE;
    h[OFFSET][GAIN] = m->light[2] / WEIGHT;
    h[GAIN][GAIN] = m->light[3] / WEIGHT;
    h[OFFSET][OFFSET] = m->square[0][0][SUM_WEIGHT] / WEIGHT;
}

/* Draws estimate[a] + sign * estimate[c] towards zero; a comes before c. */
static void tie(double h[UNKNOWNS][UNKNOWNS], double b[UNKNOWNS], const double estimate[UNKNOWNS],
                int a, int c, double sign, double stiffness)
{
    double force = stiffness * (estimate[a] + sign * estimate[c]);
    h[a][a] += stiffness;
    h[c][c] += stiffness;
    h[c][a] += sign * stiffness;
    b[a] -= force;
    b[c] -= sign * force;
}

Residuals regress(const Evidence *evidence, const Prior *prior, const double estimate[UNKNOWNS],
                  double step[UNKNOWNS])
{
    const double *spread = prior->spread;
    Moments m = {0};
    for (int row = 0; row < evidence->rows; row++)
        add_row(&m, evidence, row, spread[GAIN] > 0);
    double pixels = AREA * m.trust + 1e-9;
    Residuals residuals = {m.outliers / pixels, m.absolute / (SAMPLE * pixels),
                           m.agreed / (SAMPLE * AREA * m.say + 1e-9)};

    double full[UNKNOWNS][UNKNOWNS], pull[UNKNOWNS], h[UNKNOWNS * UNKNOWNS], b[UNKNOWNS];
    normal_equations(&m, evidence->zoom, full, pull);
    double variance = VARIANCE_PER_NOISE *
                      (residuals.noise * residuals.noise + LEAST_NOISE * LEAST_NOISE);
    if (prior->strain > 0) {
        double stiffness = variance / (prior->strain * prior->strain);
        tie(full, pull, estimate, A1, A5, -1, stiffness);
        tie(full, pull, estimate, A2, A4, 1, stiffness);
    }
    int unknowns[UNKNOWNS], size = 0;
    for (int a = 0; a < UNKNOWNS; a++) {
        if (spread[a] == 0)
            continue;
        unknowns[size] = a;
        for (int k = 0; k <= size; k++)
            h[size * UNKNOWNS + k] = full[a][unknowns[k]];
        double stiffness = variance / (spread[a] * spread[a]);
        h[size * UNKNOWNS + size] += stiffness;
        b[size++] = pull[a] - stiffness * estimate[a];
    }
    memset(step, 0, UNKNOWNS * sizeof *step);
    /* Rounding in the kernels can leave the matrix indefinite. */
    if (solve(h, UNKNOWNS, b, size))
        for (int k = 0; k < size; k++)
            step[unknowns[k]] = b[k];
    return residuals;
}
