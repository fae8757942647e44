"""A private face sensor: frames and timestamps in, events out."""
