"""Where frames come from: cameras and clips."""
