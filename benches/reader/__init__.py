"""Measures how soon the screen reader speaks."""
