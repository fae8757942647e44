"""From pixels to numbers: finding, tracking and measuring faces."""
