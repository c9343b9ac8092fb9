"""Mutable arrays: cells, views, the tape and the global seed."""
