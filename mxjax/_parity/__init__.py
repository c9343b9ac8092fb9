"""The compatibility suite: operator calls, and the answers that MXNet 1.9.1 gave to them."""
