"""How well expressions are recognised, on people absent from training."""
