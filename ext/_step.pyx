# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True, auto_pickle=False
"""All that a followed face needs on every frame, in one call. mien.face.follower does the rest."""

cimport cython
from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer,
)
from libc.math cimport INFINITY, atan2, cos, exp, fabs, hypot, pi, remainder, sin, sqrt
from libc.string cimport memcpy, strcmp

import numpy as np

from mien.face import geometry
from mien.face.observation import Pose

cdef enum:
    REGIONS = 9
    PARAMETERS = 9  # of a motion. A tracker's step has a row for the head, then one for each region
    AFFINE = 6  # the first of them
    DOWN = 3  # the one that shifts downward

cdef int LEFT_EYE = geometry.REGIONS.index("left_eye"), NOSE = geometry.REGIONS.index("nose")
cdef int RIGHT_EYE = geometry.REGIONS.index("right_eye")
cdef double FACE_WIDTH = geometry.FACE_WIDTH
# Degrees of yaw. The encoder reads a full profile as little more than the second.
cdef double TURNED = 20, PROFILE = 62
cdef double CALM_TURN = 25, QUICK_TURN = 50  # degrees a second
cdef double CALM_SHIFT = 0.8  # face widths a second
cdef double ALERT_TIME = 0.25  # seconds after a brisk move, in which no frame is left out


cdef const double *doubles(array, Py_ssize_t count) except NULL:
    """Good while the array lives. Typed memoryviews would double the memory that a build needs."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef bint fits = view.len == count * <Py_ssize_t>sizeof(double) and not strcmp(view.format, "d")
    cdef const double *values = <const double *>view.buf
    PyBuffer_Release(&view)
    if not fits:
        raise ValueError(f"an array of {count} doubles is needed")
    return values


cdef load(void *table, size_t size, values):
    array = np.ascontiguousarray(values, float)
    memcpy(table, doubles(array, size // sizeof(double)), size)


include "glance.pxi"
include "pose.pxi"
include "visibility.pxi"
include "schedule.pxi"


@cython.final
cdef class Step:
    """Tracks, turns the pose, updates visibility, and says whether the encoder should read."""

    cdef readonly Glance glance
    cdef readonly PoseFilter pose
    cdef readonly Visibility visibility
    cdef readonly Schedule schedule
    cdef readonly bint knows_pose
    cdef readonly double swung_at  # when the head last turned quickly, and was followed
    cdef object track
    cdef double t, stirred_at, leftward, upward

    def __init__(self, tracker, double t, rotation, coverage):
        """From a tracker that has just been placed, and the encoder's reading there."""
        self.track, self.t, self.glance = tracker.core.track, t, Glance(tracker)
        self.pose, self.visibility = PoseFilter(tracker, rotation), Visibility(tracker)
        self.schedule, self.swung_at, self.stirred_at = Schedule(tracker), -INFINITY, t
        self.absorb(rotation, coverage)

    def advance(self, grey, double t, bint economy):
        cdef double dt = t - self.t
        self.t = t
        self.track(grey, dt, self.visibility.bits)
        self.leftward += self.pose.step[0] / FACE_WIDTH
        self.upward -= self.pose.step[DOWN] / FACE_WIDTH
        cdef double turn = self.pose.advance(self.visibility.bits, dt)
        self.visibility.advance(self.pose.now.yaw, dt)
        cdef bint is_due = self.schedule.is_due(turn, dt, economy)
        if turn > QUICK_TURN * dt and not self.schedule.jumped:
            self.swung_at = t
        cdef double shift = hypot(self.pose.step[0], self.pose.step[DOWN]) / FACE_WIDTH
        cdef bint is_brisk = turn > CALM_TURN * dt or shift > CALM_SHIFT * dt
        if is_brisk or self.schedule.is_stirring:
            self.stirred_at = t
        self.glance.remember(grey, t, self.stirred_at + ALERT_TIME)
        return is_due

    def take_shift(self):
        """Face widths that the face has gone to its left and up since this was last asked."""
        shift = self.leftward, self.upward
        self.leftward = self.upward = 0
        return shift

    def absorb(self, rotation, coverage):
        """Take in a reading. Without a rotation, the pose goes on by the tracker alone."""
        cdef double yaw = self.pose.now.yaw
        self.visibility.cover(coverage)
        self.visibility.advance(yaw, 0)
        # A turned face whose far eye is cut off or covered reads as one that faces the camera.
        cdef bint is_one_eyed = self.visibility.is_blocked(LEFT_EYE if yaw > 0 else RIGHT_EYE)
        cdef bint is_trusted = rotation is not None and not (fabs(yaw) > TURNED and is_one_eyed)
        if is_trusted:
            self.pose.anchor(rotation)
        self.knows_pose = is_trusted and fabs(yaw) < PROFILE
        self.schedule.note_reading()
