"""Model files with a right checksum and wrong contents, and every way to use a model."""

import copy
import json

import numpy as np

from tests.deployment.patients import patients

NUMBERS = [-1, 0, 1, 7, 2**31 - 1, 0.5, 1e-320, 1e308, -1e308, np.inf, np.nan]
VALUES = [None, True, -1, 0, 2, 2**31, 10**400, 0.5, 1e308, "x", "", "nan", "inf", [], [[1]], {}]


def places(node):
    for key, child in list(node.items() if isinstance(node, dict) else enumerate(node)):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


def forge(content, generator):
    """A copy in which one value, one list or one array is changed."""
    content = copy.deepcopy(content)
    kind = generator.choice([object, list, np.ndarray])
    node, key = generator.choice([(n, k) for n, k in places(content) if isinstance(n[k], kind)])
    old = node[key]
    if kind is object:
        node[key] = generator.choice([*VALUES, {"array": 0}])
    elif kind is list:
        node[key] = generator.choice([old[1:], old[:-1], old[::-1], old + old[:1], old[:0]])
    elif generator.random() < 0.6 and old.size:
        cells = slice(None) if generator.random() < 0.3 else generator.randrange(old.size)
        old.flat[cells] = np.array(generator.choice(NUMBERS)).astype(old.dtype)
    else:
        shapes = [old[1:], old[..., 1:], old.T, old[None], old[:0], old[::-1], old.repeat(2, -1)]
        node[key] = generator.choice([*shapes, old > 0])
    return content


def uses(model, folder):
    """Quick calls and slow ones, which must each give a result or an `InputError`."""
    rows = patients(24, seed=1, n_classes=min(len(model.classes), 3)).assign(days=range(1, 25))

    def predict():
        probabilities = model.predict(rows).filter(like="probability_").dropna().to_numpy()
        assert np.allclose(probabilities.sum(axis=1), 1, atol=1e-4)
        assert (probabilities >= 0).all()

    quick = [
        predict,
        lambda: repr(model) + repr(model.show()),
        lambda: json.dumps(model.show().to_dict(), allow_nan=False),
        lambda: model.export(folder / "model.html"),
    ]
    slow = [
        lambda: model.export(folder / "model.onnx"),
        lambda: model.explain(rows[:1]),
        lambda: json.dumps(model.validate(rows).to_dict(), allow_nan=False),
        lambda: model.update(rows, folds=2).save(folder / "updated"),
        lambda: model.show().to_html(),
    ]
    return quick, slow
