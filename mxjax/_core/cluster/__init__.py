"""The processes that MXNet's launcher starts, and the connections between them. Nothing here imports JAX.

`jax.distributed` cannot do this work: it must start before the first array, needs ranks that the ssh launcher
does not give, and ends the process, rather than raising, when its first worker dies.
"""
