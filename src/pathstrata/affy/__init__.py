"""From the raw scans of Affymetrix 3' expression arrays to expression values."""
