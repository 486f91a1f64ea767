"""Figures. Each function draws finished numbers on an `ax` that it is given, and computes no statistics."""
