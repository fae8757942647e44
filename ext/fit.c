#include "fit.h"

#include <string.h>

/* Residuals as shares of the face's brightness, so that a dim picture tracks like a bright one. */
static const double FIRST_SIGMA = 0.25, LAST_SIGMA = 0.04, SEARCH_SIGMA = 0.06, OUTLIER = 0.1;
static const double LEAST_OUTLIER = 6; /* grey levels, above a dim picture's noise */
static const double SIGMAS_PER_NOISE = 4;

/* The continuation runs from a slack of 1, where nearly every pixel counts, down to 0. */
static const double SLACK_FALL = 0.6; /* each step */
static const double REGION_SLACK = 0.5, RESCUE_SLACK = 0.3, TIGHT = 0.2;

/* Lengths in pixels of the level. */
static const double FIRST_TOLERANCE = 2, LAST_TOLERANCE = 0.4;
static const double FINE_ENOUGH = 0.06, COARSE_ENOUGH = 0.12; /* steps that end a level */
static const double LINEAR_RANGE = 0.5; /* a region that moves less needs no coarser level */
static const double LONGEST_STEP = 2;
enum { MAX_STEPS = 15, HEAD_REACH = 8, REGION_REACH = 3 };

/* Shares of outliers. */
static const double CLEAN = 0.08, DOUBTFUL = 0.15, ASTRAY = 0.2;
static const double CLEARLY_BETTER = 0.9; /* a search must cut the robust error to this part */

/* The deformation expected of a rigid part: patch pixels at its edge in a thirtieth of a second. */
static const double GIVE_AT_REST = 0.003, GIVE_PER_SHIFT = 0.01, GIVE_GROWTH = 0.03;
static const double STIFFEST_NOISE = 1.2; /* grey levels; more noise does not make it stiffer still */
static const double GIVING_WAY = 1.3; /* noise with its shape kept, over noise without */

/* A part at one level of the pyramid. */
typedef struct {
    const Pair *pair;
    const Part *part;
    int level;
    Box box;
    double least_noise; /* of any estimate tried at this level */
    float trust[GRID * GRID];
    float agreement[GRID * GRID];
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
    stage->least_noise = INFINITY;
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

/* An expression pulls much of the face one way, which a plane can imitate by stretching and
 * bending. So a rigid part keeps its shape, unless it is on the move or deforms beyond doubt. */
static Prior prior_for(const Stage *stage, const Estimate *estimate)
{
    const Part *part = stage->part;
    Prior prior = part->prior;
    if (!part->rigid || stage->level > 0)
        return prior;
    const double *m = estimate->values;
    double edge = part->support.width / 2.0, frames = limit(stage->pair->dt * 30, 1, 3);
    double shift = (fabs(m[A0]) + fabs(m[A3])) / frames;
    double stretch = edge * (fabs(m[A1] - m[A5]) + fabs(m[A2] + m[A4])) / 2;
    double seen = (stretch + edge * edge * (fabs(m[P0]) + fabs(m[P1]))) / frames;
    double give = GIVE_AT_REST + GIVE_PER_SHIFT * shift + GIVE_GROWTH * seen * seen;
    give *= fmax(1, estimate->residuals.noise / STIFFEST_NOISE);
    prior.strain = give / edge;
    prior.spread[P0] = prior.spread[P1] = fmin(prior.spread[P0], give / (edge * edge));
    return prior;
}

/* Warps, compares and takes one step. Returns its length in the level's pixels. */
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
        .agreement = stage->agreement,
        .columns = box.width / CELL,
        .rows = box.height / CELL,
        .first = {in_patch(box.left + (CELL - 1) / 2.0, stage->level) - centre.x,
                  in_patch(box.top + (CELL - 1) / 2.0, stage->level) - centre.y},
        .zoom = zoom,
        .brightness = brightness,
        .tolerance = zoom * (LAST_TOLERANCE + slack * (FIRST_TOLERANCE - LAST_TOLERANCE)),
    };
    Prior prior = prior_for(stage, estimate);
    estimate->residuals = regress(&evidence, &prior, estimate->values, step);
    stage->least_noise = fmin(stage->least_noise, estimate->residuals.noise);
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
        if (length < enough && (slack <= TIGHT || estimate->residuals.outliers < CLEAN))
            return;
        slack = fmin(slack * SLACK_FALL, 2 * length);
    }
}

static void descend(Stage *stage, Estimate *estimate, int top, double slack)
{
    for (int level = top; level >= 0; level--) {
        enter(stage, level);
        settle(stage, estimate, level == top ? slack : TIGHT);
    }
}

/* The robust error of some samples, in no particular unit. */
static double misfit(Stage *stage, const int16_t *samples, const Estimate *estimate)
{
    compare(stage, samples, estimate, SEARCH_SIGMA * stage->pair->brightness);
    float sum = 0;
    for (int k = 0; k < stage->box.width * stage->box.height / (CELL * CELL); k++)
        sum += stage->trust[k] * (CELL * CELL * mien_weights[0] - stage->cells[k][SUM_WEIGHT]);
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
    double best = INFINITY, shift[UNKNOWNS] = {0};
    for (int y = -reach; y <= reach; y += stride)
        for (int x = -reach; x <= reach; x += stride) {
            double score = misfit(stage, stage->samples + (y + reach) * PATCH + x + reach, estimate);
            if (score < best) {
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

static double disagreement(Stage *stage, const Estimate *estimate)
{
    sample(stage, estimate, stage->box);
    return misfit(stage, stage->samples, estimate);
}

/* Tries again from the best shift of `start`, and keeps the result if it is clearly better. */
static bool rescue(Stage *stage, Estimate *estimate, Estimate start, int reach, int stride)
{
    search(stage, &start, reach, stride);
    descend(stage, &start, stage->level, RESCUE_SLACK);
    bool better = disagreement(stage, &start) < CLEARLY_BETTER * disagreement(stage, estimate);
    if (better)
        *estimate = start;
    return better;
}

Estimate fit_head(const Pair *pair, const Part *head, const double guess[PARAMETERS],
                  float *agreement)
{
    Stage stage;
    open_stage(&stage, pair, head);
    int top = pair->pyramid.levels - 1, near = top > 0;
    Estimate estimate = {0};
    memcpy(estimate.values, guess, PARAMETERS * sizeof *guess);
    Estimate rival = estimate;
    descend(&stage, &estimate, top, 1);
    /* The coarser level let it deform. If that fitted clearly better, it was no expression. */
    Part deformable = *head;
    deformable.rigid = false;
    if (estimate.residuals.noise > GIVING_WAY * stage.least_noise) {
        stage.part = &deformable;
        settle(&stage, &estimate, TIGHT);
    }
    size_t bytes = head->support.width * head->support.height / (CELL * CELL) * sizeof *agreement;
    memcpy(agreement, stage.agreement, bytes);
    if (estimate.residuals.outliers > ASTRAY) {
        enter(&stage, near);
        guess_light(&stage, &rival);
        if (rescue(&stage, &estimate, rival, HEAD_REACH, 2))
            memcpy(agreement, stage.agreement, bytes);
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
    Estimate estimate = at_rest(head);
    enter(&stage, 0);
    double length = improve(&stage, &estimate, REGION_SLACK), change = estimate.residuals.change;
    if (length > LINEAR_RANGE || estimate.residuals.outliers > DOUBTFUL) {
        descend(&stage, &estimate, near, 1);
        if (estimate.residuals.outliers > DOUBTFUL) {
            enter(&stage, near);
            rescue(&stage, &estimate, at_rest(head), REGION_REACH, 1);
        }
    } else if (length > FINE_ENOUGH) {
        settle(&stage, &estimate, TIGHT);
    }
    estimate.change = change;
    return estimate;
}
