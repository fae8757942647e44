# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""A compiled layer of a network. mien.face.layers builds them."""

from libc.stddef cimport ptrdiff_t


cdef extern from "layer.h" nogil:
    enum: GROUP, QUAD, MAX_CHANNELS

    ctypedef struct Layer:
        const float *source
        float *target
        ptrdiff_t source_stride, target_stride, channels, groups, side, stride, rows, span
        const float *depthwise
        const float *weights
        const float *biases
        const float *leaks
        bint shortcut

    void layer_run(const Layer *)


cdef ptrdiff_t row_stride(const float[:, :, :] picture) except -1:
    if picture.strides[2] != 4 or picture.strides[1] != 4 * picture.shape[2]:
        raise ValueError("the pixels of a row must be adjacent")
    return picture.strides[0] // 4


cdef class CompiledLayer:
    """Bound to its arrays, whose layouts are in layer.h."""

    cdef Layer layer
    cdef object arrays

    def __cinit__(self, const float[:, :, :] source not None, float[:, :, :] target not None,
                  const float[:, :, ::1] depthwise, const float[:, :, :, ::1] weights not None,
                  const float[::1] biases not None, const float[::1] leaks not None,
                  int stride, bint shortcut):
        channels, side = source.shape[2], target.shape[0]
        groups, rows, span = weights.shape[0], weights.shape[1], weights.shape[2]
        fits = (
            min(channels, side, groups, rows, span) > 0 and 1 <= stride <= 2
            and span % QUAD == 0 and weights.shape[3] == GROUP and target.shape[1] == side
            and groups * GROUP == target.shape[2] == biases.shape[0] == leaks.shape[0]
        )
        cdef const float *taps = NULL
        if depthwise is None:
            height, width = rows, span
            fits = fits and not shortcut
        else:
            height, width = 3, 3 * channels
            taps = &depthwise[0, 0, 0]
            fits = (
                fits and rows == 1 and depthwise.shape[1] == 9 and depthwise.shape[2] == GROUP
                and span == channels == GROUP * depthwise.shape[0] <= MAX_CHANNELS
            )
        last = (side - 1) * stride
        if not (fits and last + height <= source.shape[0]
                and width <= (source.shape[1] - last) * channels):
            raise ValueError("the arrays of a layer do not fit together")
        self.arrays = source, target, depthwise, weights, biases, leaks
        self.layer = Layer(
            &source[0, 0, 0], &target[0, 0, 0], row_stride(source), row_stride(target),
            channels, groups, side, stride, rows, span, taps,
            &weights[0, 0, 0, 0], &biases[0], &leaks[0], shortcut,
        )

    def run(self):
        with nogil:
            layer_run(&self.layer)
