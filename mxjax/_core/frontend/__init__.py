"""What `nd` and `sym` have in common: operator functions, methods, arithmetic and samplers."""
