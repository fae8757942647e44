"""Recordings through the pipeline, and the files and pictures made on the way."""
