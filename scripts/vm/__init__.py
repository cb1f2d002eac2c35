"""Small real guests under QEMU, made from Debian's packages, for the demo, the tests and the benchmarks."""
