# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""The least squares behind mien.face.pose. At this size numpy spends its time on the calls."""

cdef enum:
    REGIONS = 9
    AFFINE = 6
    PLANAR = 8
    UNKNOWNS = 8

cdef extern from "solve.h":
    bint solve(int width, double[UNKNOWNS][UNKNOWNS] h, double *b, int size)


cdef class ReliefFit:
    cdef double planar[REGIONS][AFFINE][PLANAR]
    cdef double causes[REGIONS][AFFINE][UNKNOWNS]
    cdef double spreads[REGIONS][AFFINE]
    cdef double prior[UNKNOWNS]
    cdef double misfit

    def __init__(self, planar, causes, spreads, prior, double misfit):
        self.planar, self.causes, self.spreads = planar, causes, spreads
        self.prior, self.misfit = prior, misfit

    def fit(self, const double[:, :] step not None, tuple hidden not None):
        cdef double measured[REGIONS][AFFINE]
        cdef double say[REGIONS]
        cdef double fit[UNKNOWNS]
        cdef double residual, misfit
        cdef int region, a, k
        if step.shape[0] != 1 + REGIONS or step.shape[1] < PLANAR or len(hidden) != REGIONS:
            raise ValueError("a step has a row for the head, and one for each region")
        for region in range(REGIONS):
            say[region] = 0 if hidden[region] else 1
            for a in range(AFFINE):
                measured[region][a] = step[1 + region, a]
                for k in range(PLANAR):
                    measured[region][a] += self.planar[region][a][k] * step[0, k]
        self.weighted_fit(measured, say, fit)
        for region in range(REGIONS):
            misfit = 0
            for a in range(AFFINE):
                residual = measured[region][a]
                for k in range(UNKNOWNS):
                    residual -= self.causes[region][a][k] * fit[k]
                misfit += (residual / self.spreads[region][a]) ** 2
            say[region] *= self.misfit / (self.misfit + misfit)
        self.weighted_fit(measured, say, fit)
        return fit

    cdef void weighted_fit(self, double[REGIONS][AFFINE] measured, double *say,
                           double *fit) noexcept:
        cdef double normal[UNKNOWNS][UNKNOWNS]
        cdef double weight
        cdef const double *cause
        cdef int region, a, i, j
        for i in range(UNKNOWNS):
            fit[i] = 0
            for j in range(UNKNOWNS):
                normal[i][j] = self.prior[i] if i == j else 0
        for region in range(REGIONS):
            for a in range(AFFINE):
                weight, cause = say[region] / self.spreads[region][a] ** 2, self.causes[region][a]
                for i in range(UNKNOWNS):
                    if cause[i] != 0:
                        fit[i] += weight * cause[i] * measured[region][a]
                        for j in range(UNKNOWNS):
                            normal[i][j] += weight * cause[i] * cause[j]
        # The prior keeps the matrix positive definite.
        solve(UNKNOWNS, normal, fit, UNKNOWNS)
