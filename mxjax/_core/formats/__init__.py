"""MXNet's file formats: bytes to NumPy arrays and plain data. Nothing here imports JAX."""
