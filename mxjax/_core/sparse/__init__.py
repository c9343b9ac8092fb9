"""Sparse storage: the two kinds of array, and work on their indices."""
