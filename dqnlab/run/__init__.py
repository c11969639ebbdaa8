"""One run of a lesson: its presets, which agent it keeps, its folder and its summary."""
