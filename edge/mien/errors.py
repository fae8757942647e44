"""The error that users see."""


class MienError(Exception):
    """A failure told in one line: the thing, the cause and the cure."""
