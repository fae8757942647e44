# Yaw, pitch and roll on every frame: the encoder anchors them, and parallax moves them smoothly.
# mien.face.relief explains the parallax and holds its equations.

from mien.face import relief

cdef enum:
    PLANAR = 8
    UNKNOWNS = 8  # an affine motion of a flat face, then turns leftward and upward

cdef extern from "solve.h":
    bint solve(double *h, int stride, double *b, int size)

cdef double DEGREE = pi / 180
cdef double MISFIT = 0.25  # a region's squared residuals, in spreads, that halve its say
# An anchor's correction is blended in over so many seconds, or so many degrees of turning.
cdef double EASE_TIME = 0.3, EASE_TURN = 15
# The encoder and its teacher read a wide turn too short: by this share of the yaw beyond so much.
cdef double SHORTFALL = 0.3, WIDE_YAW = 35
cdef double MIN_FORESHORTENING = geometry.MIN_FORESHORTENING

cdef double FROM_HEAD[REGIONS][AFFINE][PLANAR]
cdef double CAUSES[REGIONS][AFFINE][UNKNOWNS]
cdef double SPREADS[REGIONS][AFFINE]
cdef double NORMALS[REGIONS][UNKNOWNS * UNKNOWNS]
cdef double PRIOR[UNKNOWNS * UNKNOWNS]
from_head, causes, spreads, normals, prior = relief.tables()
load(FROM_HEAD, sizeof(FROM_HEAD), from_head)
load(CAUSES, sizeof(CAUSES), causes)
load(SPREADS, sizeof(SPREADS), spreads)
load(NORMALS, sizeof(NORMALS), normals)
load(PRIOR, sizeof(PRIOR), prior)

ctypedef struct Angles:  # degrees, as in Pose
    double yaw, pitch, roll

ctypedef struct Rotation:
    double m[3][3]


cdef Rotation rotation_of(Angles a) noexcept:
    """Yaw about the camera's vertical, then pitch, then roll about the line of the nose."""
    cdef double cy = cos(a.yaw * DEGREE), cp = cos(a.pitch * DEGREE), cr = cos(a.roll * DEGREE)
    cdef double sy = sin(a.yaw * DEGREE), sp = sin(a.pitch * DEGREE), sr = sin(a.roll * DEGREE)
    cdef Rotation r
    r.m[0][:] = [cy * cr + sy * sp * sr, sy * sp * cr - cy * sr, -sy * cp]
    r.m[1][:] = [cp * sr, cp * cr, sp]
    r.m[2][:] = [sy * cr - cy * sp * sr, -sy * sr - cy * sp * cr, cy * cp]
    return r


cdef Angles angles_of(Rotation r) noexcept:
    return Angles(atan2(-r.m[0][2], r.m[2][2]) / DEGREE,
                  atan2(r.m[1][2], hypot(r.m[1][0], r.m[1][1])) / DEGREE,
                  atan2(r.m[1][0], r.m[1][1]) / DEGREE)


cdef Rotation product(Rotation a, Rotation b) noexcept:
    cdef Rotation r
    cdef int i, j
    for i in range(3):
        for j in range(3):
            r.m[i][j] = a.m[i][0] * b.m[0][j] + a.m[i][1] * b.m[1][j] + a.m[i][2] * b.m[2][j]
    return r


cdef Angles angles_of_array(rotation) except *:
    cdef Rotation r
    load(r.m, sizeof(r.m), rotation)
    return angles_of(r)


cdef Angles angles_of_reading(rotation) except *:
    cdef Angles a = angles_of_array(rotation)
    a.yaw += SHORTFALL * (a.yaw - min(max(a.yaw, -WIDE_YAW), WIDE_YAW))
    return a


def pose_of(rotation):
    cdef Angles a = angles_of_array(rotation)
    return Pose(a.yaw, a.pitch, a.roll)


def relative(pose, rest):
    """`pose` as a camera would see it that stood straight in front of the face at `rest`."""
    cdef Rotation to_rest = rotation_of(Angles(rest[0], rest[1], rest[2])), undo
    cdef int i, j
    for i in range(3):
        for j in range(3):
            undo.m[i][j] = to_rest.m[j][i]
    cdef Angles a = angles_of(product(undo, rotation_of(Angles(pose[0], pose[1], pose[2]))))
    return a.yaw, a.pitch, a.roll


def rotation_rows(double yaw, double pitch, double roll):
    cdef Rotation r = rotation_of(Angles(yaw, pitch, roll))
    return [[r.m[i][j] for j in range(3)] for i in range(3)]


cdef void fit_regions(double[REGIONS][UNKNOWNS] pulls, double *weights, double *fit) noexcept:
    cdef double normal[UNKNOWNS * UNKNOWNS]
    cdef int region, k
    memcpy(normal, PRIOR, sizeof(PRIOR))  # which keeps the matrix positive definite
    for k in range(UNKNOWNS):
        fit[k] = 0
    for region in range(REGIONS):
        for k in range(UNKNOWNS * UNKNOWNS):
            normal[k] += weights[region] * NORMALS[region][k]
        for k in range(UNKNOWNS):
            fit[k] += weights[region] * pulls[region][k]
    solve(normal, UNKNOWNS, fit, UNKNOWNS)


cdef void fit_relief(const double *step, unsigned hidden, double *fit) noexcept:
    """Least squares, and again with less weight on the regions that disagree with the others."""
    cdef double measured[REGIONS][AFFINE]
    cdef double pulls[REGIONS][UNKNOWNS]
    cdef double weights[REGIONS]
    cdef double value, misfit
    cdef int region, a, k
    for region in range(REGIONS):
        weights[region] = 0 if hidden >> region & 1 else 1
        for k in range(UNKNOWNS):
            pulls[region][k] = 0
        for a in range(AFFINE):
            value = step[(1 + region) * PARAMETERS + a]
            for k in range(PLANAR):
                value += FROM_HEAD[region][a][k] * step[k]
            value /= SPREADS[region][a]
            measured[region][a] = value
            for k in range(UNKNOWNS):
                pulls[region][k] += CAUSES[region][a][k] * value
    fit_regions(pulls, weights, fit)
    for region in range(REGIONS):
        misfit = 0
        for a in range(AFFINE):
            value = measured[region][a]
            for k in range(UNKNOWNS):
                value -= CAUSES[region][a][k] * fit[k]
            misfit += value * value
        weights[region] *= MISFIT / (MISFIT + misfit)
    fit_regions(pulls, weights, fit)


cdef Angles own_turn(double x, double y, double curl, Rotation r) noexcept:
    """The turn about the head's own axes that shows as parallax (x, y) and a spin of the patch.

    Seen from aside, the patch is stretched, which magnifies parallax along the slant, and a nod
    looks partly like a roll.
    """
    cdef double facing = max(r.m[2][2], MIN_FORESHORTENING)
    cdef double slant_x = -r.m[2][0] / facing, slant_y = -r.m[2][1] / facing
    cdef double steepness = slant_x * slant_x + slant_y * slant_y
    cdef double roll = (curl + (y * slant_x - x * slant_y) / 2) / (1 + steepness / 2)
    x, y = x + roll * slant_y, y - roll * slant_x
    cdef double along = (x * slant_x + y * slant_y) / (1 + steepness)
    return Angles((x - slant_x * along) / DEGREE, (slant_y * along - y) / DEGREE, roll / DEGREE)


@cython.final
cdef class PoseFilter:
    cdef Angles now
    cdef Angles error  # the part of the last anchor's correction that has yet to be blended in
    cdef object steps
    cdef const double *step

    def __cinit__(self, tracker, rotation):
        self.steps = tracker.step
        self.step = doubles(self.steps, (1 + REGIONS) * PARAMETERS)
        self.now = angles_of_reading(rotation)

    @property
    def angles(self):
        return tuple.__new__(Pose, (self.now.yaw, self.now.pitch, self.now.roll))

    cpdef anchor(self, rotation):
        """Ease towards a measured rotation over the next frames."""
        cdef Angles a = angles_of_reading(rotation)
        self.error = Angles(remainder(a.yaw - self.now.yaw, 360), a.pitch - self.now.pitch,
                            remainder(a.roll - self.now.roll, 360))

    cpdef double advance(self, unsigned hidden, double dt) noexcept:
        """Turn by the tracker's last step, which took `dt` seconds. Returns the turn in degrees."""
        cdef double fit[UNKNOWNS]
        fit_relief(self.step, hidden, fit)
        cdef Rotation before = rotation_of(self.now)
        cdef Angles turn = own_turn(fit[6], -fit[7], (fit[4] - fit[2]) / 2, before)
        cdef Angles a = angles_of(product(before, rotation_of(turn))), e = self.error
        cdef double size = sqrt(turn.yaw ** 2 + turn.pitch ** 2 + turn.roll ** 2)
        cdef double kept = exp(-dt / EASE_TIME - size / EASE_TURN), share = 1 - kept
        self.now = Angles(a.yaw + share * e.yaw, a.pitch + share * e.pitch, a.roll + share * e.roll)
        self.error = Angles(kept * e.yaw, kept * e.pitch, kept * e.roll)
        return size
