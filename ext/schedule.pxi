# When the encoder reads: at once for the eyes and for a jump, soon for any other change, and
# seldom on a calm face.

cdef double SOON = 0.09, SELDOM = 0.19  # seconds since the last reading
# Since the last reading: patch pixels that a lid or any feature has moved, and degrees turned.
cdef double LID_SHIFT = 0.4, FEATURE_SHIFT = 1, TURN = 3
# A region's change in one frame beyond its usual noise, as a share of the face's brightness.
# An eye's is taken over the nose's, which changes as much when the light or the whole head does.
cdef double EYE_CHANGE = 0.015, REGION_CHANGE = 0.04
cdef double NOISE_MEMORY = 1  # seconds in which a region's usual noise can rise
# A cut changes nearly every region at once, where a hand arrives by degrees.
cdef double JUMP = 0.06, JUMP_RATIO = 3  # over the frame before
cdef double JUMP_OUTLIERS = 0.1  # of the head's fit, which keeps up with a quick turn

cdef double IS_FEATURE[REGIONS]  # smooth skin shows its motion badly
cdef double VARIANCES[REGIONS][2]  # of x and y over each region
boxes = np.array(list(geometry.REGION_BOXES.values()))
load(IS_FEATURE, sizeof(IS_FEATURE), [n.endswith(("brow", "eye", "mouth")) for n in geometry.REGIONS])
load(VARIANCES, sizeof(VARIANCES), (boxes[:, 2:] - boxes[:, :2]) ** 2 / 12)


cdef double shift_of(const double *a, int region) noexcept:
    """The root mean square of an affine motion over a region, in patch pixels."""
    return sqrt(a[0] ** 2 + a[3] ** 2 + (a[1] ** 2 + a[4] ** 2) * VARIANCES[region][0]
                + (a[2] ** 2 + a[5] ** 2) * VARIANCES[region][1])


cdef double third_least(const double *values) noexcept:
    cdef double first = INFINITY, second = INFINITY, third = INFINITY
    cdef int k
    for k in range(REGIONS):
        third = min(third, max(second, values[k]))
        second = min(second, max(first, values[k]))
        first = min(first, values[k])
    return third


@cython.final
cdef class Schedule:
    cdef readonly bint jumped  # the last frame looked like a cut
    cdef readonly bint is_stirring  # there is more than time to call for a reading
    cdef double age, turn, unrest
    cdef bint changed
    cdef double moved[REGIONS][AFFINE]
    cdef double noise[REGIONS]
    cdef object arrays
    cdef const double *step
    cdef const double *change
    cdef const double *outliers

    def __cinit__(self, tracker):
        step, change, outliers = self.arrays = tracker.step, tracker.change, tracker.outliers
        self.step = doubles(step, (1 + REGIONS) * PARAMETERS)
        self.change, self.outliers = doubles(change, 1 + REGIONS), doubles(outliers, 1 + REGIONS)
        self.unrest = INFINITY
        self.noise = [REGION_CHANGE for _ in range(REGIONS)]

    cpdef note_reading(self):
        cdef int k, a
        self.age, self.turn, self.changed = 0, 0, False
        for k in range(REGIONS):
            for a in range(AFFINE):
                self.moved[k][a] = 0

    cpdef bint is_due(self, double turn, double dt, bint economy) noexcept:
        """Take in one frame of the tracker's. With `economy`, wait twice as long."""
        cdef double patience = 1 + economy, rise = min(dt / NOISE_MEMORY, 1)
        cdef double excess[REGIONS]
        cdef int k, a
        for k in range(REGIONS):
            for a in range(AFFINE):
                self.moved[k][a] += self.step[(1 + k) * PARAMETERS + a]
            excess[k] = self.change[1 + k] - self.noise[k]
            self.noise[k] += excess[k] * (rise if excess[k] > 0 else 0.25)
            self.changed |= excess[k] > REGION_CHANGE
            self.changed |= IS_FEATURE[k] * shift_of(self.moved[k], k) > FEATURE_SHIFT
        cdef double lids = max(fabs(self.moved[LEFT_EYE][DOWN]), fabs(self.moved[RIGHT_EYE][DOWN]))
        cdef double eyes = max(excess[LEFT_EYE], excess[RIGHT_EYE]) - excess[NOSE]
        cdef double before = self.unrest
        self.unrest = third_least(self.change + 1)
        self.jumped = self.unrest > max(JUMP, JUMP_RATIO * before)
        self.jumped &= self.outliers[0] > JUMP_OUTLIERS
        self.age, self.turn = self.age + dt, self.turn + turn
        cdef double wait = SOON if self.changed or self.turn > TURN else SELDOM
        cdef bint is_urgent = self.jumped or max(lids / LID_SHIFT, eyes / EYE_CHANGE) > patience
        self.is_stirring = is_urgent or self.changed
        return is_urgent or self.age > wait * patience
