"""From numbers to findings. Nothing here sees a pixel."""
