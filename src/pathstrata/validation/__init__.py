"""How well a signature does: on held-out samples, against chance, and in other cohorts."""
