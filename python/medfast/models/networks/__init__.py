"""The multilayer perceptron, the rough net and IN-RNN."""
