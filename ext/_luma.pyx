# cython: language_level=3, boundscheck=False, wraparound=False
"""Video's luma as full-range grey. OpenCV's scaling goes through floats, at five times the cost."""

from libc.stdint cimport uint8_t, uint16_t


def full_range(const uint8_t[:, ::1] luma, uint8_t[:, ::1] grey):
    """Stretch 16..235 to 0..255. `luma` may have longer rows than `grey`."""
    if luma.shape[0] < grey.shape[0] or luma.shape[1] < grey.shape[1]:
        raise ValueError("luma is smaller than grey")
    cdef Py_ssize_t y
    with nogil:
        for y in range(grey.shape[0]):
            stretch_row(&luma[y, 0], &grey[y, 0], grey.shape[1])


cdef void stretch_row(const uint8_t *luma, uint8_t *grey, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t x
    cdef uint8_t level
    for x in range(count):
        level = luma[x] if luma[x] > 16 else 16
        level = level if level < 235 else 235
        level -= 16
        grey[x] = <uint16_t>(level * 298 + 142) >> 8  # within 16 bits, so it vectorises well
