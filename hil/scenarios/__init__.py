"""The scenarios that the box must pass on any rig."""
