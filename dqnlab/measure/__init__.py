"""Holding an agent against the truth: scores, exact values, rollouts and findings."""
