"""Watching an agent: the Tk windows, and `--explain` in the terminal."""
