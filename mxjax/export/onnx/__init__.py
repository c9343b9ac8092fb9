"""Export to ONNX. The usual layers have rules in `layers`. Every other operator is traced, and `primitives`
has a rule for each step of its jaxpr.
"""
