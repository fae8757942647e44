"""`mien run`: a camera, the sensor and a publisher, kept going for months."""
