"""Slow checks of the service: memory over a million frames, a fleet, and Home Assistant."""
