"""Every setting, declared once: its default, its help and its valid range."""
