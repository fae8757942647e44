"""Where the versions of PyAV differ. A Pi on Trixie may have 14, and a laptop the newest."""

from __future__ import annotations

from typing import Any

import av

# For `av.open`, so that a title which is not UTF-8 is no error. Version 19 needs and takes none.
ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
