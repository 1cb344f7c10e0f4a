"""Running jobs here, in a pool of processes or on a Ray cluster."""
