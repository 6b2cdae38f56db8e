"""A trained model as an ONNX graph, which computes in float64 what `predict` does."""
