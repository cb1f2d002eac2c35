"""What the box must do, on any rig."""
