"""Immutable graphs of operators: their files, their types, and their lowering to JAX."""
