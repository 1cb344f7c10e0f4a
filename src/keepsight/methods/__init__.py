"""A folder for each method. `templates` and `filters` hold what a family of them shares.

A folder's `__init__.py` imports no PyTorch. It lists the method's variants in `TRACKERS` and what can be trained in
`TASKS`; its recipes lie in `recipes/`.
"""
