"""The reports of a signature and of its validation. What differs by the kind of outcome comes from the outcome."""
