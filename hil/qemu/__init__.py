"""The virtual board: real kernel drivers under QEMU."""
