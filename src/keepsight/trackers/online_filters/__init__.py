"""ATOM, DiMP and DWOP-EFO: a filter learnt on this video finds the target, and an overlap network sizes its box."""
