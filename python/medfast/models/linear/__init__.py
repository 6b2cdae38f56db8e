"""Logistic regression and its additive form, on one penalised solver."""
