"""Backpropagation in plain NumPy. A net is a list of weights and biases, layer after layer."""

import numpy as np


def sigmoid(sums):
    return 1 / (1 + np.exp(-sums))


def respond(sums, activation):
    """The neurons' outputs, and their derivatives by each sum."""
    if activation == "relu":
        return np.maximum(sums, 0), sums > 0
    if activation == "tanh":
        outputs = np.tanh(sums)
        return outputs, 1 - outputs**2
    outputs = sigmoid(sums)
    slopes = outputs * (1 - outputs)
    if activation == "logistic":
        return outputs, slopes
    a, b = np.hsplit(outputs, 2)
    upper, lower, mean = np.maximum(a, b), np.minimum(a, b), (a + b) / 2
    factor = np.sign(a - b) / mean**2
    return (upper - lower) / mean, slopes * np.hstack([factor * b, -factor * a])


def forward(net, X, activation, loss):
    """The outputs, and each layer's inputs and slopes."""
    inputs, slopes = [X], []
    for weights, biases in zip(net[:-2:2], net[1:-2:2], strict=True):
        outputs, slope = respond(inputs[-1] @ weights + biases, activation)
        inputs.append(outputs)
        slopes.append(slope)
    scores = inputs[-1] @ net[-2] + net[-1]
    if loss != "cross_entropy":
        return sigmoid(scores), inputs, slopes
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True), inputs, slopes


def row_losses(net, X, targets, activation, loss):
    outputs = forward(net, X, activation, loss)[0]
    if loss == "squared_error":
        return ((outputs - targets) ** 2).sum(axis=1) / 2
    if loss == "cross_entropy":
        return -(targets * np.log(outputs)).sum(axis=1)
    return -np.log(np.where(targets == 1, outputs, 1 - outputs)).sum(axis=1)


def gradients(net, X, targets, activation, loss, alpha):
    outputs, inputs, slopes = forward(net, X, activation, loss)
    deltas = outputs - targets
    if loss == "squared_error":
        deltas *= outputs * (1 - outputs)
    result = []
    for layer in reversed(range(len(inputs))):
        weights = net[2 * layer]
        result[:0] = (inputs[layer].T @ deltas + alpha * weights) / len(X), deltas.mean(axis=0)
        if layer:
            back = deltas @ weights.T
            deltas = (np.hstack([back, back]) if activation == "rough" else back) * slopes[
                layer - 1
            ]
    return result


def train(net, X, targets, batches, rates, activation, loss, alpha, momentum=None):
    """Step through the batches, in place: by Adam, or by gradient descent if given a momentum."""
    velocities = [np.zeros_like(values) for values in net]
    squares = [np.zeros_like(values) for values in net]
    for step, (batch, rate) in enumerate(zip(batches, rates, strict=True), 1):
        slopes = gradients(net, X[batch], targets[batch], activation, loss, alpha)
        for values, slope, velocity, square in zip(net, slopes, velocities, squares, strict=True):
            if momentum is None:
                velocity += 0.1 * (slope - velocity)
                square += 0.001 * (slope**2 - square)
                size = rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
                values -= size * velocity / np.sqrt(square + 1e-16 * (1 - 0.999**step))
            else:
                velocity *= momentum
                velocity -= rate * slope
                values += velocity
    return net


def interpolation_weights(X, n_knots, knots):
    """Rows × knots: how each value is split between the knots on either side of it."""
    columns = zip(X.T, np.split(knots, np.cumsum(n_knots)[:-1]), strict=True)
    return np.column_stack(
        [np.interp(values, own, unit) for values, own in columns for unit in np.eye(len(own))]
    )


def knot_basis(weights, knots):
    """One column's implied inputs at each knot: its bent z-score, then its ramps."""
    masses = weights.mean(axis=0)
    if len(knots) == 1:
        return np.zeros((1, 1))
    z = knots - masses @ knots
    z /= np.sqrt(masses @ z**2)
    ramps = np.tri(len(knots))[:, 1:]
    ramps -= masses @ ramps
    ramps /= np.sqrt((masses @ ramps**2).sum())
    return np.column_stack([0.7 * z / np.sqrt(1 + z**2 / 9), ramps])


def code_word_class(truth, indeterminacy, falsity):
    """The class of one row by the paper's rule."""
    bits = np.flatnonzero(truth > falsity)
    return bits[indeterminacy[bits].argmin()] if len(bits) else indeterminacy.argmax()


class RoughNets:
    """One rough net, or a truth net and a falsity net, trained by Adam at a constant rate."""

    def __init__(self, n_nets, **options):
        self.options = options
        self.n_nets = n_nets
        self.loss = "cross_entropy" if n_nets == 1 else "binary_cross_entropy"

    def fit(self, X, y):
        rng = np.random.default_rng(self.options["random_state"])
        (n_units,), size = self.options["hidden_layer_sizes"], self.options["batch_size"]
        truth = np.eye(y.max() + 1, dtype=X.dtype)[y]
        shapes = [(X.shape[1], 2 * n_units), 2 * n_units, (n_units, y.max() + 1), y.max() + 1]
        self.nets = []
        for targets in [truth, 1 - truth][: self.n_nets]:
            net = [rng.uniform(-0.27, 0.27, shape).astype(X.dtype) for shape in shapes]
            orders = [rng.permutation(len(X)) for _ in range(self.options["max_iter"])]
            batches = [order[at : at + size] for order in orders for at in range(0, len(X), size)]
            rates = [self.options["learning_rate_init"]] * len(batches)
            alpha = self.options["alpha"]
            self.nets.append(train(net, X, targets, batches, rates, "rough", self.loss, alpha))
        return self

    def predict(self, X):
        truth, *falsity = (forward(net, X, "rough", self.loss)[0] for net in self.nets)
        return (truth - sum(falsity)).argmax(axis=1)
