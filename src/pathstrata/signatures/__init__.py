"""Gene signatures in two stages: pathways that go with the outcome, then the genes within them."""
