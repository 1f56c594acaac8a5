"""Benchmarks of the release build. docs/testing.md has the method and the figures."""
