"""Classifiers that can be read as a table: the decision table and the soft set."""
