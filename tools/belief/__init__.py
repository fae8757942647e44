"""Liao and Cohen's graphical model: its potentials, their learning, and three ways to infer."""
