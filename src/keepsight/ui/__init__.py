"""The page of `keepsight ui`, and the local server behind it."""
