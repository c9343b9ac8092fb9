"""Running operators, graphs and their gradients on plain values."""
