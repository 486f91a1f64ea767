"""Subtypes: the samples' profiles, a file per clusterer, the comparisons of the groups, and the stored model."""
