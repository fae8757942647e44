# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""The compiled tracker. mien.face.tracker is its public face."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t


cdef extern from "tracker.h" nogil:
    enum: REGIONS, MAX_LEVELS, PATCH

    ctypedef struct Kernels:
        const char *name
    ctypedef struct Box:
        int left, top, width, height
    ctypedef struct Frame:
        const uint8_t *pixels
        int width, height
        ptrdiff_t stride
    ctypedef struct Region:
        Box home
        double rigidity
        bint curved, deforms
    ctypedef struct Results:
        pass
    ctypedef struct Tracker:
        Region regions[REGIONS]
        double face_width
        Results *results

    const Kernels mien_kernels_c
    const Kernels *mien_fastest_kernels()
    void tracker_init(Tracker *, int levels, const Kernels *)
    void tracker_place(Tracker *, Frame, const double *placement, bint restart)
    void tracker_nudge(Tracker *, const double *correction)
    void tracker_track(Tracker *, Frame, double dt, unsigned hidden)


cdef enum:
    MAX_SIDE = 1 << 20


cdef Frame frame_of(const uint8_t[:, :] grey) except *:
    if not (0 < grey.shape[0] <= MAX_SIDE and 0 < grey.shape[1] <= MAX_SIDE):
        raise ValueError(f"a frame of {grey.shape[1]}x{grey.shape[0]} pixels cannot be tracked")
    if grey.shape[1] > 1 and grey.strides[1] != 1:
        raise ValueError("the pixels of a row must be adjacent")
    return Frame(&grey[0, 0], grey.shape[1], grey.shape[0], grey.strides[0])


cdef Region region_of(box, double rigidity, bint curved, bint deforms) except *:
    left, top, right, bottom = box
    if not (0 <= left < right <= PATCH and 0 <= top < bottom <= PATCH):
        raise ValueError(f"the box {box} is not inside the patch")
    return Region(Box(left, top, right - left, bottom - top), rigidity, curved, deforms)


cdef class Core:
    cdef Tracker tracker
    cdef uint8_t[::1] results
    cdef bint placed
    cdef readonly str kernels

    def __cinit__(self, regions, double face_width, uint8_t[::1] results not None, int levels,
                  bint simd):
        if not 1 <= levels <= MAX_LEVELS:
            raise ValueError(f"the pyramid has 1 to {MAX_LEVELS} levels, not {levels}")
        if len(regions) != REGIONS or results.shape[0] != sizeof(Results):
            raise ValueError("the extension was built from other sources; install mien again")
        for k in range(REGIONS):
            box, rigidity, curved, deforms = regions[k]
            self.tracker.regions[k] = region_of(box, rigidity, curved, deforms)
        self.results = results
        self.tracker.results = <Results *>&results[0]
        self.tracker.face_width = face_width
        cdef const Kernels *kernels = mien_fastest_kernels() if simd else &mien_kernels_c
        self.kernels = kernels.name.decode()
        tracker_init(&self.tracker, levels, kernels)

    def place(self, const uint8_t[:, :] grey not None, const double[:, ::1] placement not None,
              bint restart):
        cdef Frame frame = frame_of(grey)
        if placement.shape[0] != 2 or placement.shape[1] != 3:
            raise ValueError("a placement is a 2x3 matrix")
        with nogil:
            tracker_place(&self.tracker, frame, &placement[0, 0], restart or not self.placed)
        self.placed = True

    def nudge(self, const double[:, ::1] correction not None):
        if correction.shape[0] != 2 or correction.shape[1] != 3:
            raise ValueError("a correction is a 2x3 matrix")
        tracker_nudge(&self.tracker, &correction[0, 0])

    def track(self, const uint8_t[:, :] grey not None, double dt, unsigned hidden):
        cdef Frame frame = frame_of(grey)
        if not self.placed:
            raise ValueError("place the tracker on a face before tracking")
        with nogil:
            tracker_track(&self.tracker, frame, dt, hidden)
