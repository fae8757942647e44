#include "tracker.h"

#include <string.h>

static const Point CENTRE = {(PATCH - 1) / 2.0, (PATCH - 1) / 2.0};
/* The inner face: its outline and the hair move against the background, not with the head. */
static const Box HEAD_SUPPORT = {16, 12, 64, 64};
/* The head's fit rests on the eyes, nose and cheeks: their middle, down from the centre, and spread. */
static const double FIRM_MIDDLE = -10;
static const Point FIRM_VARIANCE = {300, 150};
static const double HIDDEN_MARGIN = 3; /* patch pixels round a hidden region that are left out */

/* Patch pixels of displacement at a part's edge, for its translation, its affine terms and its
 * quadratic ones. */
static const double HEAD_SPREAD[] = {8, 1.5, 0.7}, REGION_SPREAD[] = {2, 1, 1};
static const double HEAD_LIMIT[] = {40, 10, 8}, REGION_LIMIT[] = {10, 6, 8};
static const double SHAPE_LIMIT[] = {4, 3, 4};

/* Seconds. */
static const double FILTER_HALF_LIFE = 1 / 30.0; /* the paper averages once a frame at 30 fps */
static const double TRAVEL_LEAK = 1.5, SHAPE_LEAK = 3;
static const double CREDIT_LOSS = 0.01, CREDIT_RECOVERY = 1.5;
static const double VELOCITY_LIFE = 0.25; /* after a longer gap the last velocity says nothing */

static const double LEAST_SCALE = 0.1, GREATEST_SCALE = 40; /* frame pixels to a patch pixel */
static const double LEAST_FORESHORTENING = 0.5;
static const double LEAST_BRIGHTNESS = 16; /* grey levels */
enum { BLACK = 3 };
static const float CLIPPED_TRUST = 0.02f, LEAST_CREDIT = 0.01f;

static const int DEGREE[PARAMETERS] = {0, 1, 1, 0, 1, 1, 2, 2, 2};

static Point middle_of(Box box)
{
    return (Point){box.left + (box.width - 1) / 2.0, box.top + (box.height - 1) / 2.0};
}

static Point cell_centre(int index)
{
    return middle_of((Box){index % GRID * CELL, index / GRID * CELL, CELL, CELL});
}

static double distance_to(Box box, Point p)
{
    Point middle = middle_of(box);
    return fmax(fabs(p.x - middle.x) - box.width / 2.0, fabs(p.y - middle.y) - box.height / 2.0);
}

/* The size of each parameter that moves the edge of a box by the given lengths. */
static void sizes_for(double sizes[PARAMETERS], const double lengths[3], Box box)
{
    double x = 2.0 / box.width, y = 2.0 / box.height;
    double per_pixel[PARAMETERS] = {1, x, y, 1, x, y, x * x, y * y, x * x};
    for (int k = 0; k < PARAMETERS; k++)
        sizes[k] = lengths[DEGREE[k]] * per_pixel[k];
}

static void bound(double motion[PARAMETERS], const double lengths[3], Box box)
{
    double most[PARAMETERS];
    sizes_for(most, lengths, box);
    for (int k = 0; k < PARAMETERS; k++)
        motion[k] = limit(motion[k], -most[k], most[k]);
}

void tracker_init(Tracker *tracker, int levels, const Kernels *kernels)
{
    tracker->pair.pyramid.levels = levels;
    tracker->pair.pyramid.kernels = kernels;
    for (int cell = 0; cell < GRID * GRID; cell++) {
        double nearest = INFINITY;
        for (int k = 0; k < REGIONS; k++) {
            double distance = distance_to(tracker->regions[k].home, cell_centre(cell));
            if (distance < nearest) {
                nearest = distance;
                tracker->owner[cell] = k;
            }
        }
        /* Skin beside a deformable region is pulled along with it. */
        double own = tracker->regions[tracker->owner[cell]].rigidity;
        tracker->rigidity[cell] = own + (1 - own) * limit(nearest / (4 * CELL), 0, 1);
    }
}

static Map map_of(double placement[2][3])
{
    const double *x = placement[0], *y = placement[1];
    return (Map){{x[2], x[0], x[1]}, {y[2], y[0], y[1]}};
}

/* Keeps the scale, the foreshortening and the position to what a face near the frame can have. */
static Map made_sane(Map map, Frame frame)
{
    /* The linear part is a turn plus a reflection; its stretches are their sum and difference. */
    Point turn = {(map.x[1] + map.y[2]) / 2, (map.y[1] - map.x[2]) / 2};
    Point flip = {(map.x[1] - map.y[2]) / 2, (map.y[1] + map.x[2]) / 2};
    double t = sqrt(turn.x * turn.x + turn.y * turn.y), f = sqrt(flip.x * flip.x + flip.y * flip.y);
    double most = limit(t + f, LEAST_SCALE, GREATEST_SCALE);
    double least = limit(fabs(t - f), LEAST_FORESHORTENING * most, most);
    Point was = map_point(&map, CENTRE);
    Point centre = {limit(was.x, -PATCH * most, frame.width + PATCH * most),
                    limit(was.y, -PATCH * most, frame.height + PATCH * most)};
    if (most == t + f && least == fabs(t - f) && centre.x == was.x && centre.y == was.y)
        return map;
    double sign = t >= f ? 1 : -1;
    double a = (most + sign * least) / (2 * t + 1e-12), b = (most - sign * least) / (2 * f + 1e-12);
    Map sane = {{centre.x, a * turn.x + b * flip.x, b * flip.y - a * turn.y},
                {centre.y, a * turn.y + b * flip.y, a * turn.x - b * flip.x}};
    substitute(sane.x, (Point){-CENTRE.x, -CENTRE.y}, 1);
    substitute(sane.y, (Point){-CENTRE.x, -CENTRE.y}, 1);
    return sane;
}

/* The placement after the affine motion that is nearest to the head's where that is firm. */
static Map moved(const Map *placement, const double head[PARAMETERS], Frame frame)
{
    double affine[PARAMETERS] = {0};
    memcpy(affine, head, P0 * sizeof *head);
    affine[A0] += head[P0] * FIRM_VARIANCE.x;
    affine[A1] += head[P1] * FIRM_MIDDLE;
    affine[A3] += head[P1] * (FIRM_VARIANCE.y - FIRM_MIDDLE * FIRM_MIDDLE);
    affine[A4] += head[P0] * FIRM_MIDDLE;
    affine[A5] += head[P1] * 2 * FIRM_MIDDLE;
    return made_sane(map_after(placement, affine, CENTRE), frame);
}

static bool shows(Frame frame, const Map *placement, double x, double y)
{
    Point p = map_point(placement, (Point){x, y});
    return p.x >= -0.5 && p.x <= frame.width - 0.5 && p.y >= -0.5 && p.y <= frame.height - 0.5;
}

static bool shows_all(Frame frame, const Map *placement)
{
    return shows(frame, placement, 0, 0) && shows(frame, placement, PATCH - 1, 0) &&
           shows(frame, placement, 0, PATCH - 1) && shows(frame, placement, PATCH - 1, PATCH - 1);
}

static void drop_cells_outside(float trust[GRID * GRID], Frame frame, const Map *placement)
{
    if (shows_all(frame, placement))
        return;
    for (int cell = 0; cell < GRID * GRID; cell++)
        if (!shows(frame, placement, cell_centre(cell).x, cell_centre(cell).y))
            trust[cell] = 0;
}

static double share_inside(Box box, Frame frame, const Map *placement)
{
    enum { POINTS = 8 };
    int count = 0;
    for (int j = 0; j < POINTS; j++)
        for (int i = 0; i < POINTS; i++)
            count += shows(frame, placement, box.left - 0.5 + (i + 0.5) * box.width / POINTS,
                           box.top - 0.5 + (j + 0.5) * box.height / POINTS);
    return (double)count / (POINTS * POINTS);
}

static double brightness_of(const uint8_t *patch)
{
    int sum = 0, count = 0;
    for (int y = HEAD_SUPPORT.top; y < HEAD_SUPPORT.top + HEAD_SUPPORT.height; y += 2)
        for (int x = HEAD_SUPPORT.left; x < HEAD_SUPPORT.left + HEAD_SUPPORT.width; x++, count++)
            sum += patch[y * PATCH + x];
    return fmax((double)sum / count, LEAST_BRIGHTNESS);
}

/* Where the picture is clipped to black, its edges belong to the clipping and not to the face. */
static void mark_clipped(float usable[GRID * GRID], const uint8_t *patch)
{
    for (int row = 0; row < GRID; row++) {
        const uint8_t *above = patch + PATCH * (row ? row * CELL - 1 : 0);
        const uint8_t *below = patch + PATCH * (row < GRID - 1 ? (row + 1) * CELL : PATCH - 1);
        uint8_t darker[PATCH];
        for (int x = 0; x < PATCH; x++)
            darker[x] = above[x] < below[x] ? above[x] : below[x];
        for (int column = 0; column < GRID; column++) {
            bool clipped = (darker[column * CELL] < BLACK) | (darker[column * CELL + CELL - 1] < BLACK);
            usable[row * GRID + column] = clipped ? CLIPPED_TRUST : 1;
        }
    }
}

/* The pyramid holds this frame, round this placement. */
static void take_template(Tracker *tracker, Frame frame, const Map *placement)
{
    Pair *pair = &tracker->pair;
    Results *results = tracker->results;
    for (int level = 0; level < pair->pyramid.levels; level++) {
        int side = PATCH >> level;
        Box whole = {0, 0, (side + STRIP - 1) / STRIP * STRIP, side};
        pyramid_sample(&pair->pyramid, level, placement, whole, pair->templates[level]);
    }
    pair->pyramid.kernels->narrow(results->patch, pair->templates[0], PATCH * PATCH);
    pair->brightness = brightness_of(results->patch);

    const double *x = placement->x, *y = placement->y;
    memcpy(results->placement, (double[]){x[1], x[2], x[0], y[1], y[2], y[0]}, 6 * sizeof *x);
    bool whole = shows_all(frame, placement);
    for (int k = 0; k < REGIONS; k++)
        results->inside[k] = whole ? 1 : share_inside(tracker->regions[k].home, frame, placement);
    mark_clipped(tracker->usable, results->patch);
    drop_cells_outside(tracker->usable, frame, placement);
}

void tracker_place(Tracker *tracker, Frame frame, const double placement[6], bool restart)
{
    double rows[2][3];
    memcpy(rows, placement, sizeof rows); /* it may be the results' own */
    if (restart) {
        memset(tracker->results, 0, sizeof *tracker->results);
        tracker->pair.pyramid.reduction = 0;
        tracker->pair.dt = 1;
        for (int cell = 0; cell < GRID * GRID; cell++)
            tracker->credit[cell] = 1;
    }
    memset(tracker->nudge, 0, sizeof tracker->nudge);
    Map map = made_sane(map_of(rows), frame);
    pyramid_build(&tracker->pair.pyramid, frame, &map);
    take_template(tracker, frame, &map);
}

void tracker_nudge(Tracker *tracker, const double correction[6])
{
    const double *x = correction, *y = correction + 3;
    double *nudge = tracker->nudge;
    nudge[A1] = x[0] - 1;
    nudge[A2] = x[1];
    nudge[A4] = y[0];
    nudge[A5] = y[1] - 1;
    nudge[A0] = x[2] + nudge[A1] * CENTRE.x + nudge[A2] * CENTRE.y;
    nudge[A3] = y[2] + nudge[A4] * CENTRE.x + nudge[A5] * CENTRE.y;
}

static void head_trust(const Tracker *tracker, unsigned hidden, float trust[GRID * GRID])
{
    for (int cell = 0; cell < GRID * GRID; cell++) {
        float credit = tracker->credit[cell];
        trust[cell] = tracker->rigidity[cell] * tracker->usable[cell] * credit * credit;
    }
    if (!hidden)
        return;
    for (int cell = 0; cell < GRID * GRID; cell++)
        if (hidden >> tracker->owner[cell] & 1)
            trust[cell] = 0;
    for (int k = 0; k < REGIONS; k++)
        for (int cell = 0; hidden >> k & 1 && cell < GRID * GRID; cell++)
            if (trust[cell] && distance_to(tracker->regions[k].home, cell_centre(cell)) < HIDDEN_MARGIN)
                trust[cell] = 0;
}

/* An occluder disagrees as it arrives, and would then fit in with the head that it drags along.
 * So a cell loses its credit at once and regains it slowly. */
static void review_credit(float credit[GRID * GRID], const float *agreement, double dt)
{
    int columns = HEAD_SUPPORT.width / CELL, cells = columns * HEAD_SUPPORT.height / CELL;
    float mean = 1e-6f, loss = dt / (dt + CREDIT_LOSS), recovery = dt / (dt + CREDIT_RECOVERY);
    for (int k = 0; k < cells; k++)
        mean += agreement[k] / cells;
    credit += HEAD_SUPPORT.top / CELL * GRID + HEAD_SUPPORT.left / CELL;
    for (int k = 0; k < cells; k++) {
        float *own = credit + k / columns * GRID + k % columns;
        float earned = agreement[k] < mean ? agreement[k] / mean : 1;
        *own += (earned + LEAST_CREDIT - *own) * (earned < *own ? loss : recovery);
    }
}

static Estimate track_head(Tracker *tracker, const Map *placement, const double guess[PARAMETERS],
                           unsigned hidden)
{
    float trust[GRID * GRID], agreement[GRID * GRID];
    head_trust(tracker, hidden, trust);
    Part head = {HEAD_SUPPORT, CENTRE, placement, trust, .rigid = true};
    sizes_for(head.prior.spread, HEAD_SPREAD, HEAD_SUPPORT);
    head.prior.spread[CURVE] = 0;
    head.prior.spread[GAIN] = head.prior.spread[OFFSET] = tracker->pair.brightness / 2;
    Estimate estimate = fit_head(&tracker->pair, &head, guess, agreement);
    review_credit(tracker->credit, agreement, tracker->pair.dt);
    bound(estimate.values, HEAD_LIMIT, HEAD_SUPPORT);
    return estimate;
}

static Estimate track_region(Tracker *tracker, int k, const Map *carrier, const Estimate *head,
                             bool hidden)
{
    const Region *region = &tracker->regions[k];
    const double *shape = tracker->results->shape[k];
    Part part = {region->home, middle_of(region->home), carrier, tracker->usable, .rigid = false};
    part.support.left += (int)lrint(limit(shape[A0], -PATCH, PATCH));
    part.support.top += (int)lrint(limit(shape[A3], -PATCH, PATCH));
    if (hidden)
        return compare_region(&tracker->pair, &part, head);
    sizes_for(part.prior.spread, REGION_SPREAD, region->home);
    part.prior.spread[P0] = part.prior.spread[P1] = 0;
    part.prior.spread[CURVE] *= region->curved;
    Estimate estimate = fit_region(&tracker->pair, &part, head);
    bound(estimate.values, REGION_LIMIT, region->home);
    return estimate;
}

static void report(Tracker *tracker, int part, const Estimate *estimate)
{
    Results *results = tracker->results;
    memcpy(results->step[part], estimate->values, sizeof results->step[part]);
    results->outliers[part] = estimate->residuals.outliers;
    results->change[part] = estimate->change / tracker->pair.brightness;
}

/* Section 3.3: the temporal filter, and the regions' updating. */
static void accumulate(Tracker *tracker, double dt, unsigned hidden)
{
    Results *r = tracker->results;
    double to_widths[] = {1 / tracker->face_width, 1, tracker->face_width};
    double kept = exp2(-dt / FILTER_HALF_LIFE);
    double travel_kept = exp(-dt / TRAVEL_LEAK), shape_kept = SHAPE_LEAK / (SHAPE_LEAK + dt);
    for (int part = 0; part < PARTS; part++)
        for (int p = 0; p < PARAMETERS; p++) {
            double rate = r->step[part][p] * to_widths[DEGREE[p]] / dt;
            r->motion[part][p] = kept * r->motion[part][p] + (1 - kept) * rate;
        }
    for (int k = 0; k < REGIONS; k++) {
        for (int p = 0; p < PARAMETERS; p++) {
            double step = r->step[1 + k][p];
            bool follows = tracker->regions[k].deforms || DEGREE[p] == 0;
            r->travel[k][p] = travel_kept * r->travel[k][p] + step * to_widths[DEGREE[p]];
            r->shape[k][p] = shape_kept * r->shape[k][p] + follows * step;
        }
        bound(r->shape[k], SHAPE_LIMIT, tracker->regions[k].home);
        if (hidden >> k & 1) {
            memset(r->travel[k], 0, sizeof r->travel[k]);
            memset(r->motion[1 + k], 0, sizeof r->motion[1 + k]);
        }
    }
}

void tracker_track(Tracker *tracker, Frame frame, double dt, unsigned hidden)
{
    Pyramid *pyramid = &tracker->pair.pyramid;
    Map placement = made_sane(map_of(tracker->results->placement), frame);
    double guess[PARAMETERS] = {0};
    dt = limit(dt, 1e-3, 1e3);
    if (dt < VELOCITY_LIFE) {
        double ratio = fmin(dt / tracker->pair.dt, 2);
        guess[A0] = ratio * tracker->results->step[0][A0];
        guess[A3] = ratio * tracker->results->step[0][A3];
    }
    tracker->pair.dt = dt;
    Map expected = moved(&placement, guess, frame);
    pyramid_build(pyramid, frame, &expected);
    drop_cells_outside(tracker->usable, frame, &expected);

    Estimate head = track_head(tracker, &placement, guess, hidden);
    report(tracker, 0, &head);
    Map carrier = map_after(&placement, head.values, CENTRE);
    Map next = moved(&placement, head.values, frame);
    next = made_sane(map_after(&next, tracker->nudge, CENTRE), frame);
    memset(tracker->nudge, 0, sizeof tracker->nudge);
    if (!pyramid_covers(pyramid, &next))
        pyramid_build(pyramid, frame, &next);
    for (int k = 0; k < REGIONS; k++) {
        Estimate region = track_region(tracker, k, &carrier, &head, hidden >> k & 1);
        report(tracker, 1 + k, &region);
    }
    accumulate(tracker, dt, hidden);
    take_template(tracker, frame, &next);
}
