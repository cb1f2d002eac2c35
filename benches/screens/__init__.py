"""Captures screens of real programs with their true text, and reads them with PP-OCR."""
