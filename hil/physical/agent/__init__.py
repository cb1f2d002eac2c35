"""Drives the bench's devices. It is sent to the bench, so it may need only Python 3.11."""
