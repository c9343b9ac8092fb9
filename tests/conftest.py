import os

# Tests compile thousands of tiny programs and run each once, so optimising them is wasted time.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")
