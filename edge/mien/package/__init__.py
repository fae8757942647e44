"""What is installed with mien: its version, its folders, its own models and its extras."""
