"""The live page: `mien preview` and `mien run --preview`."""
