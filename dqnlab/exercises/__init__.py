"""The course's exercises: files with a gap to fill, and agents with a fault to find."""
