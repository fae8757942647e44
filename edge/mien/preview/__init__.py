"""The live page of `mien run --preview`."""
