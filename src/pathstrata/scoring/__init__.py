"""Pathway scores per sample, a file per kind of method behind `score_pathways`."""
