"""The three methods. Each is a function of a space, in its package's `__init__.py`, with its steps beside it."""
