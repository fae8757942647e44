"""Slow checks of the appliance, in Debian roots that stand in for a Pi."""
