"""Downloads from public services, and their cache. Nothing else in the package touches the network."""
