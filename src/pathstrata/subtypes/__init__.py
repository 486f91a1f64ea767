"""Subtypes by k-means or by the published vote among pathways, a file per step."""
