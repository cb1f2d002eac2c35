"""Records real programs with their true messages, and measures the stream of text on those recordings."""
