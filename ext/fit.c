#include "fit.h"

#include <string.h>

/* Residuals as shares of the face's brightness, so that a dim picture tracks like a bright one. */
static const double FIRST_SIGMA = 0.25, LAST_SIGMA = 0.06, OUTLIER = 0.1;
static const double LEAST_OUTLIER = 6; /* grey levels, above a dim picture's noise */
static const double SIGMA_FALL = 0.6, SIGMAS_PER_NOISE = 4;

/* Lengths in pixels of the level. */
static const double FIRST_TOLERANCE = 2, LAST_TOLERANCE = 0.3;
static const double FINE_ENOUGH = 0.04, COARSE_ENOUGH = 0.12; /* steps that end a level */
static const double LINEAR_RANGE = 0.4; /* a region that moves less needs no coarser level */
static const double LONGEST_STEP = 2;

/* Shares of outliers. */
static const double CLEAN = 0.03, DOUBTFUL = 0.12, ASTRAY = 0.2;
static const double CLEARLY_BETTER = 0.6; /* a search's result must cut them to this part */

enum { MAX_STEPS = 8, HEAD_REACH = 8, REGION_REACH = 3 };

/* A part at one level of the pyramid. */
typedef struct {
    const Pair *pair;
    const Part *part;
    int level;
    Box box;
    float trust[GRID * GRID];
    Cell cells[GRID * GRID];
    int16_t samples[PATCH * PATCH];
} Stage;

/* Leaves the buffers as they are: clearing them would cost as much as a step. */
static void open_stage(Stage *stage, const Pair *pair, const Part *part)
{
    stage->pair = pair;
    stage->part = part;
}

/* Rounds a side up to whole units, about the same middle and inside the template's border. */
static void fit_side(int *start, int *size, int unit, int level)
{
    int side = PATCH >> level, twice_middle = 2 * *start + *size;
    int units = ((*size >> level) + unit - 1) / unit;
    *size = unit * (int)limit(units, 1, (side - 2) / unit);
    *start = (int)limit(((twice_middle >> level) - *size + 1) / 2, 1, side - 1 - *size);
}

static int grid_index(int start, int cell, int level)
{
    return ((start + cell * CELL + CELL / 2) << level) / CELL;
}

static void enter(Stage *stage, int level)
{
    Box box = stage->part->support;
    fit_side(&box.left, &box.width, STRIP, level);
    fit_side(&box.top, &box.height, CELL, level);
    stage->level = level;
    stage->box = box;
    float *trust = stage->trust;
    for (int row = 0; row < box.height / CELL; row++) {
        const float *line = stage->part->trust + GRID * grid_index(box.top, row, level);
        for (int column = 0; column < box.width / CELL; column++)
            *trust++ = line[grid_index(box.left, column, level)];
    }
}

static void sample(Stage *stage, const Estimate *estimate, Box box)
{
    Map map = map_after(stage->part->carrier, estimate->values, stage->part->centre);
    pyramid_sample(&stage->pair->pyramid, stage->level, &map, box, stage->samples);
}

static const int16_t *template_of(const Stage *stage)
{
    return stage->pair->templates[stage->level] + stage->box.top * PATCH + stage->box.left;
}

static void compare(Stage *stage, const int16_t *samples, const Estimate *estimate, double sigma)
{
    const double *values = estimate->values;
    double brightness = stage->pair->brightness, unit = 1 << SAMPLE_BITS;
    Comparison how = {
        .gain = (int16_t)limit(values[GAIN] / brightness * 32768, -32767, 32767),
        .offset = (int16_t)lrint(limit((values[OFFSET] - values[GAIN]) * unit, -8192, 8192)),
        .sharpness = (int16_t)limit(32768 * STEPS_PER_SIGMA / (sigma * unit), 0, 32767),
        .outlier = (int16_t)(fmax(OUTLIER * brightness, LEAST_OUTLIER) * unit),
    };
    stage->pair->pyramid.kernels->compare(stage->cells, samples, template_of(stage),
                                          stage->box.width, stage->box.height, how);
}

/* About the root mean square of a motion over a box, in patch pixels. */
static double length_of(const double m[PARAMETERS], Box box)
{
    double xx = box.width * box.width / 12.0, yy = box.height * box.height / 12.0;
    double u = m[A0] + m[P0] * xx, v = m[A3] + m[CURVE] * xx + m[P1] * yy;
    return sqrt(u * u + v * v + (m[A1] * m[A1] + m[A4] * m[A4]) * xx +
                (m[A2] * m[A2] + m[A5] * m[A5]) * yy +
                (m[P0] * m[P0] + m[CURVE] * m[CURVE]) * xx * xx + m[P1] * m[P1] * yy * yy);
}

/* The step was measured on the template, so it passes through the motion so far. */
static void advance(double m[UNKNOWNS], const double step[UNKNOWNS], double share)
{
    double ux = share * (1 + m[A1]), uy = share * m[A2];
    double vx = share * m[A4], vy = share * (1 + m[A5]);
    for (int k = 0; k < 3; k++) {
        m[A0 + k] += ux * step[A0 + k] + uy * step[A3 + k];
        m[A3 + k] += vx * step[A0 + k] + vy * step[A3 + k];
    }
    for (int k = P0; k < PARAMETERS; k++)
        m[k] += share * step[k];
    m[GAIN] += step[GAIN];
    m[OFFSET] += step[OFFSET];
}

/* Warps, compares and takes one step, whose length in the level's pixels is returned.
 * `slack` runs from 1, where nearly every pixel counts, to 0 at the end of the continuation. */
static double improve(Stage *stage, Estimate *estimate, double slack)
{
    double brightness = stage->pair->brightness, zoom = 1 << stage->level, step[UNKNOWNS];
    double first = FIRST_SIGMA * brightness;
    double last = limit(SIGMAS_PER_NOISE * estimate->residuals.noise, LAST_SIGMA * brightness, first);
    Box box = stage->box;
    Point centre = stage->part->centre;
    sample(stage, estimate, box);
    compare(stage, stage->samples, estimate, last + slack * (first - last));
    Evidence evidence = {
        .cells = stage->cells,
        .trust = stage->trust,
        .columns = box.width / CELL,
        .rows = box.height / CELL,
        .first = {in_patch(box.left + (CELL - 1) / 2.0, stage->level) - centre.x,
                  in_patch(box.top + (CELL - 1) / 2.0, stage->level) - centre.y},
        .zoom = zoom,
        .brightness = brightness,
        .tolerance = zoom * (LAST_TOLERANCE + slack * (FIRST_TOLERANCE - LAST_TOLERANCE)),
    };
    estimate->residuals = regress(&evidence, stage->part->spread, estimate->values, step);
    double share = 1 / limit(1 + estimate->values[GAIN] / brightness, 0.5, 2);
    double length = share * length_of(step, stage->part->support) / zoom;
    advance(estimate->values, step, length > LONGEST_STEP ? share * LONGEST_STEP / length : share);
    return length;
}

/* The continuation method: the scale falls with each step, and at once when steps are short. */
static void settle(Stage *stage, Estimate *estimate, double slack)
{
    double enough = stage->level ? COARSE_ENOUGH : FINE_ENOUGH;
    for (int steps = 0; steps < MAX_STEPS; steps++) {
        double length = improve(stage, estimate, slack);
        if (length < enough && (slack < 0.3 || estimate->residuals.outliers < CLEAN))
            return;
        slack = fmin(slack * SIGMA_FALL, 2 * length);
    }
}

static void descend(Stage *stage, Estimate *estimate, int top)
{
    for (int level = top; level >= 0; level--) {
        enter(stage, level);
        settle(stage, estimate, level == top ? 1 : 0.2);
    }
}

static double agreement(const Stage *stage)
{
    double sum = 0;
    for (int k = 0; k < stage->box.width * stage->box.height / (CELL * CELL); k++)
        sum += stage->trust[k] * stage->cells[k][SUM_WEIGHT];
    return sum;
}

static double mean_of(const int16_t *samples, Box box)
{
    int sum = 0;
    for (int j = 0; j < box.height; j++)
        for (int i = 0; i < box.width; i++)
            sum += samples[j * PATCH + i];
    return (double)sum / (box.width * box.height << SAMPLE_BITS);
}

/* Moves the estimate to the shift, within `reach` of the level's pixels, that agrees best. */
static void search(Stage *stage, Estimate *estimate, int reach, int stride)
{
    Box box = stage->box;
    int width = (box.width + 2 * reach + STRIP - 1) / STRIP * STRIP;
    if (width > PATCH || box.height + 2 * reach > PATCH)
        return;
    sample(stage, estimate, (Box){box.left - reach, box.top - reach, width, box.height + 2 * reach});
    double best = 0, shift[UNKNOWNS] = {0};
    for (int y = -reach; y <= reach; y += stride)
        for (int x = -reach; x <= reach; x += stride) {
            compare(stage, stage->samples + (y + reach) * PATCH + x + reach, estimate,
                    OUTLIER * stage->pair->brightness);
            double score = agreement(stage);
            if (score > best) {
                best = score;
                shift[A0] = x * (1 << stage->level);
                shift[A3] = y * (1 << stage->level);
            }
        }
    advance(estimate->values, shift, 1);
}

/* Takes the change of the mean as a gain, for a jump in exposure that makes outliers of all. */
static void guess_light(Stage *stage, Estimate *estimate)
{
    sample(stage, estimate, stage->box);
    double before = mean_of(template_of(stage), stage->box) + 1;
    double gain = limit((mean_of(stage->samples, stage->box) + 1) / before, 0.4, 2);
    estimate->values[GAIN] = estimate->values[OFFSET] = (gain - 1) * stage->pair->brightness;
}

static void keep_better(Estimate *estimate, const Estimate *rival)
{
    if (rival->residuals.outliers < CLEARLY_BETTER * estimate->residuals.outliers)
        *estimate = *rival;
}

Estimate fit_head(const Pair *pair, const Part *head, const double guess[PARAMETERS])
{
    Stage stage;
    open_stage(&stage, pair, head);
    int top = pair->pyramid.levels - 1, near = top > 0;
    Estimate estimate = {0};
    memcpy(estimate.values, guess, PARAMETERS * sizeof *guess);
    Estimate rival = estimate;
    descend(&stage, &estimate, top);
    if (estimate.residuals.outliers > ASTRAY) {
        enter(&stage, near);
        guess_light(&stage, &rival);
        search(&stage, &rival, HEAD_REACH, 2);
        descend(&stage, &rival, near);
        keep_better(&estimate, &rival);
    }
    estimate.change = estimate.residuals.change;
    return estimate;
}

static Estimate at_rest(const Estimate *head)
{
    return (Estimate){.values = {[GAIN] = head->values[GAIN], [OFFSET] = head->values[OFFSET]},
                      .residuals = head->residuals};
}

Estimate compare_region(const Pair *pair, const Part *region, const Estimate *head)
{
    Stage stage;
    open_stage(&stage, pair, region);
    Estimate estimate = at_rest(head), trial = estimate;
    enter(&stage, 0);
    improve(&stage, &trial, 0);
    estimate.residuals = trial.residuals;
    estimate.change = trial.residuals.change;
    return estimate;
}

Estimate fit_region(const Pair *pair, const Part *region, const Estimate *head)
{
    Stage stage;
    open_stage(&stage, pair, region);
    int near = pair->pyramid.levels > 1;
    Estimate estimate = at_rest(head), rival = estimate;
    enter(&stage, 0);
    double length = improve(&stage, &estimate, 0.5), change = estimate.residuals.change;
    if (length > LINEAR_RANGE || estimate.residuals.outliers > DOUBTFUL) {
        descend(&stage, &estimate, near);
        if (estimate.residuals.outliers > DOUBTFUL) {
            enter(&stage, near);
            search(&stage, &rival, REGION_REACH, 1);
            descend(&stage, &rival, near);
            keep_better(&estimate, &rival);
        }
    } else if (length > FINE_ENOUGH) {
        settle(&stage, &estimate, 0.2);
    }
    estimate.change = change;
    return estimate;
}
