"""Scenarios for the whole box, and the rigs that they run on."""
