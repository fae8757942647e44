# Whether a face has changed since it was last fitted, from a few hundred of its pixels.
# The lips are left out: they can wait for the next fit, and a blink cannot.

cdef enum:
    FACE_POINTS = 12 * 8
    EYE_POINTS = 6 * 5
    POINTS = FACE_POINTS + 2 * EYE_POINTS
    PARTS = 3  # the upper face, and each eye

cdef double FIT_PERIOD = 0.085  # seconds after which a face is fitted, whatever the glance says
# Mean change of a part that counts, beyond its usual noise, as shares of the face's brightness.
cdef double NOTABLE = 0.016, MOST_NOISE = 0.04
cdef double PAUSE = 0.045  # seconds for which a calm face is not even glanced at; a blink outlasts it
cdef double GLANCE_MEMORY = 2  # seconds in which a part's usual noise can rise

cdef double SPOTS[POINTS][2]
cdef int ENDS[PARTS + 1]
ENDS[:] = [0, FACE_POINTS, FACE_POINTS + EYE_POINTS, POINTS]


def grid(box, columns, rows):
    left, top, right, bottom = box
    x, y = np.meshgrid(np.linspace(left, right, columns), np.linspace(top, bottom, rows))
    return np.column_stack([x.ravel(), y.ravel()])


load(SPOTS, sizeof(SPOTS), np.vstack([
    grid((18, 12, 77, 54), 12, 8), grid((57, 24, 72, 32), 6, 5), grid((23, 24, 38, 32), 6, 5)
]))


@cython.final
cdef class Glance:
    cdef int columns[POINTS]
    cdef int rows[POINTS]
    cdef int seen[POINTS]
    cdef double noise[PARTS]
    cdef readonly double paused_until
    cdef double t, calm_from, brightness
    cdef Py_ssize_t height, width
    cdef object placements
    cdef const double *placement

    def __cinit__(self, tracker):
        self.placements = tracker.placement
        self.placement = doubles(self.placements, 6)
        self.t = self.paused_until = -INFINITY

    cdef int sample(self, grey, int *values, bint anew) except -1:
        """Sums of four pixels. 0 for a frame that cannot be compared with the last."""
        cdef Py_buffer view
        PyObject_GetBuffer(grey, &view, PyBUF_STRIDES)
        cdef bint fits = view.ndim == 2 and view.itemsize == 1 and min(view.shape[0], view.shape[1]) > 1
        if fits and anew:
            self.aim(view.shape[0], view.shape[1])
        fits = fits and view.shape[0] == self.height and view.shape[1] == self.width
        cdef const unsigned char *p
        cdef int k
        for k in range(POINTS * fits):
            p = <const unsigned char *>view.buf + self.rows[k] * view.strides[0]
            p += self.columns[k] * view.strides[1]
            values[k] = p[0] + p[view.strides[1]] + p[view.strides[0]] + p[view.strides[0] + view.strides[1]]
        PyBuffer_Release(&view)
        return fits

    cdef void aim(self, Py_ssize_t height, Py_ssize_t width) noexcept:
        cdef const double *m = self.placement
        cdef int k
        self.height, self.width = height, width
        for k in range(POINTS):
            self.columns[k] = <int>min(max(m[0] * SPOTS[k][0] + m[1] * SPOTS[k][1] + m[2], 0), width - 2)
            self.rows[k] = <int>min(max(m[3] * SPOTS[k][0] + m[4] * SPOTS[k][1] + m[5], 0), height - 2)

    cpdef remember(self, grey, double t, double calm_from):
        """The face as it has just been fitted. Before `calm_from`, every frame gets a glance."""
        cdef int k
        self.t = t if self.sample(grey, self.seen, True) else -INFINITY
        self.calm_from, self.paused_until = calm_from, t + PAUSE * (t >= calm_from)
        self.brightness = 4 * 8  # so that black does not magnify noise without end
        for k in range(FACE_POINTS):
            self.brightness += self.seen[k] / <double>FACE_POINTS

    cpdef bint is_same(self, grey, double t) except -1:
        cdef int now[POINTS]
        cdef int part, k, total
        cdef double excess[PARTS]
        cdef double share
        if t < self.paused_until:
            return True
        if t - self.t >= FIT_PERIOD or not self.sample(grey, now, False):
            return False
        for part in range(PARTS):
            total = 0
            for k in range(ENDS[part], ENDS[part + 1]):
                total += abs(now[k] - self.seen[k])
            excess[part] = total / self.brightness / (ENDS[part + 1] - ENDS[part]) - self.noise[part]
            share = (t - self.t) / GLANCE_MEMORY if excess[part] > 0 else 0.25
            self.noise[part] = min(self.noise[part] + share * excess[part], MOST_NOISE)
        if max(excess[0], excess[1], excess[2]) >= NOTABLE:
            return False
        self.paused_until = t + PAUSE * (t >= self.calm_from)
        return True
