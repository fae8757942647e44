"""What mien costs, beside its peers: python -m tools.benchmark"""
