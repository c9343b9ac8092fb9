"""Layers that compute on 8-bit integers, and the fused layers that MXNet makes for oneDNN."""
