"""Learns a move of the face or head from a few examples."""

from mien.teaching.learning import Verdict, check_room, teach
from mien.teaching.lesson import Lesson, watch

__all__ = ["Lesson", "Verdict", "check_room", "teach", "watch"]
