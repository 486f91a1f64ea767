"""Expression programs: sets of genes that rise and fall together, each along an axis of its own."""
