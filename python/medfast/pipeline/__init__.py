"""From training rows to a fitted pipeline: transform, tune, fit, calibrate and set a threshold."""
