"""`mien keys`: a subscriber that works a laptop's keyboard and pointer."""
