"""Arms over seeds: one plan, one runner, one kind of results and one report."""
