"""Metrics, their intervals, and choosing among models."""
