"""Trains the two OCR networks on generated screens. docs/ocr-training.md describes it."""
