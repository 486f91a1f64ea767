"""Gene signatures. `analysis` has the whole of it, from training to held-out testing and validation."""
