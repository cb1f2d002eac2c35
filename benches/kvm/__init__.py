"""Measures the console as a KVM: how late its picture is, and what a viewer costs."""
