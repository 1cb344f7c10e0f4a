"""Our own tracker, the default."""
