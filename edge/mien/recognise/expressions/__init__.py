"""From readings of a face to episodes of the six expressions."""
