"""From training data to gene weights: the contract in `base`, and a file per method."""
