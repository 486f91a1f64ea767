"""A file per way to cluster the samples. `registry.CLUSTERERS` names them."""
