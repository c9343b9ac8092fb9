"""Passes that make a graph faster and leave its results alone. `graph.tuning` puts them in order."""
