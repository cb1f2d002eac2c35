"""Scenarios for a box with two slots. They need the virtual board."""
