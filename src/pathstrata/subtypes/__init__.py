"""Subtypes from the pathways that are rich in variable genes, a file per step."""
