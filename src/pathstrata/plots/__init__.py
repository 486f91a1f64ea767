"""Figures. Each `plot_*` function draws a table of finished numbers on one axes, and computes no statistics."""
