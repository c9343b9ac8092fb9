"""What an operator is: the registry, attributes, shape and dtype rules, and sparse forms."""
