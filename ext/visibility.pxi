# Which regions cannot be seen: covered, turned away, or beyond the frame's edge.

# Shares of a region.
cdef double COVERED = 0.6
cdef double UNCOVERED = 0.22  # a hand that shifts, and still lies across a region, has not left it
cdef double MIN_INSIDE = 0.7
cdef double COVER_MEMORY = 0.2  # seconds in which a cover that is no longer read fades
# Degrees of yaw at which a region on the far side has turned out of sight.
TURNED_AWAY = {"cheek": 38.0, "eye": 48.0, "brow": 52.0}
cdef double TURN_HYSTERESIS = 5

cdef double SIDES[REGIONS]
cdef double YAW_LIMITS[REGIONS]
names = [name.rpartition("_") for name in geometry.REGIONS]
load(SIDES, sizeof(SIDES), [{"left": 1, "right": -1, "": 0}[side] for side, _, _ in names])
load(YAW_LIMITS, sizeof(YAW_LIMITS), [TURNED_AWAY.get(part, 90) for _, _, part in names])


@cython.final
cdef class Visibility:
    cdef readonly tuple hidden  # a flag for each region
    cdef readonly unsigned bits  # the same, as the tracker takes it
    cdef readonly bint covered  # something lies over a region
    cdef double read[REGIONS]
    cdef double remembered[REGIONS]
    cdef object shares
    cdef const double *inside

    def __cinit__(self, tracker):
        self.shares = tracker.inside
        self.inside = doubles(self.shares, REGIONS)
        self.hidden = (False,) * REGIONS

    cpdef cover(self, coverage):
        """The encoder's share of each region that is not this face."""
        self.read = coverage

    cdef bint is_blocked(self, int region) noexcept:
        return self.read[region] > COVERED or self.inside[region] < MIN_INSIDE

    cpdef advance(self, double yaw, double dt):
        cdef double kept = exp(-dt / COVER_MEMORY)
        cdef unsigned bits = 0
        cdef bint was_hidden, covered, turned
        cdef int k
        self.covered = False
        for k in range(REGIONS):
            was_hidden = self.bits >> k & 1
            self.remembered[k] = max(self.read[k], kept * self.remembered[k])
            covered = self.remembered[k] > (UNCOVERED if was_hidden else COVERED)
            turned = yaw * SIDES[k] + TURN_HYSTERESIS * was_hidden > YAW_LIMITS[k]
            self.covered |= covered
            if covered or turned or self.inside[k] < MIN_INSIDE:
                bits |= 1 << k
        if bits != self.bits:
            self.bits, self.hidden = bits, tuple([bits >> k & 1 == 1 for k in range(REGIONS)])
