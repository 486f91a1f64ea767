"""Whether a treatment's effect differs with a finished score or subtype."""
