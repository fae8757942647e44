"""The error that users see, and keeping passwords out of what they see."""

import re

# Up to the last @, since people paste passwords with / and @ as they are.
_LOGIN = re.compile(r"(?i)(\b[a-z][a-z0-9+]+:/+[^:\s/]*:)\S*@")
_QUERY = re.compile(r"(?i)([?&;_](?:password|passwd|pass|pwd|token|key|auth|secret)=)[^&\s\"]*")


class MienError(Exception):
    """A failure told in one line: the thing, the cause and the cure."""


def redact(text: str) -> str:
    """The text with *** for the password of each URL in it."""
    return _QUERY.sub(r"\1***", _LOGIN.sub(r"\1***@", text))
