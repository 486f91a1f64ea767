"""What a signature predicts: the contract in `base`, and a file per kind. No other package asks which kind it has."""
