"""The model file. docs/model-format.md states it."""
