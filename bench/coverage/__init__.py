"""Simulations of how often the 95% intervals hold the truth."""
