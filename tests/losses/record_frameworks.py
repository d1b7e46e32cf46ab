"""Record what torch and Keras give, as they are too large to install for every test run.

With both installed: python tests/losses/record_frameworks.py > tests/losses/frameworks.json
"""

import json
import os

os.environ["KERAS_BACKEND"] = "torch"

import keras
import torch
from torch.nn import functional

DATA = {
    "numbers": ([2.5, 0.0, 2.1, 7.8, -3.0], [3.0, -0.5, 2.0, 4.0, 1.5]),
    "logits": ([[4.26, 1.33, -1.01], [3.76, -1.2, -3.81], [-2.37, 1.03, -2.27]], [0, 1, 2]),
    "a zero": ([[0.7, 0.2, 0.1], [0.5, 0.0, 0.5], [0.1, 0.6, 0.3]], [0, 1, 2]),
    "soft": ([[0.7, 0.2, 0.1], [0.25, 0.5, 0.25]], [[0.5, 0.5, 0.0], [0.1, 0.6, 0.3]]),
    "one score": ([1.5, -0.3, 0.4, -2.0], [1, 1, 0, 0]),
    "label logits": ([[1.5, -0.3], [0.4, -2.0], [-3.0, 2.2]], [[1, 1], [0, 0], [1, 0]]),
    "label probabilities": ([[0.9, 0.0], [0.4, 0.2], [0.3, 0.6]], [[1, 1], [0, 0], [1, 0]]),
}
TORCH = {
    "mse_loss": "numbers",
    "l1_loss": "numbers",
    "smooth_l1_loss": "numbers",
    "huber_loss": "numbers",
    "multi_margin_loss": "logits",
    "cross_entropy": "logits",
    "nll_loss": "a zero",
    'kl_div(reduction="batchmean")': "soft",
    "binary_cross_entropy": "label probabilities",
    "binary_cross_entropy_with_logits": "label logits",
}
KERAS = {
    "MeanSquaredError": "numbers",
    "MeanAbsoluteError": "numbers",
    "LogCosh": "numbers",
    "Huber": "numbers",
    "Hinge (one column)": "one score",
    "SquaredHinge (one column)": "one score",
    "CategoricalCrossentropy": "a zero",
    "SparseCategoricalCrossentropy": "a zero",
    "CategoricalFocalCrossentropy": "a zero",
    "BinaryCrossentropy": "label probabilities",
}


def with_torch(name, data):
    predictions = torch.tensor(DATA[data][0], dtype=torch.float64)
    is_index = data in ("logits", "a zero")
    targets = torch.tensor(DATA[data][1], dtype=torch.long if is_index else torch.float64)
    if name.startswith("kl_div"):
        return functional.kl_div(predictions.log(), targets, reduction="batchmean")
    if name == "nll_loss":
        predictions = predictions.log()
    return getattr(functional, name)(predictions, targets)


def with_keras(name, data):
    predictions, targets = map(torch.tensor, DATA[data])
    if name.startswith("Categorical"):
        targets = functional.one_hot(targets)
    return getattr(keras.losses, name.split()[0])()(targets, predictions)


values = {f"torch.nn.functional.{n}": (d, with_torch(n, d)) for n, d in TORCH.items()}
values |= {f"keras.losses.{n}": (d, with_keras(n, d)) for n, d in KERAS.items()}
record = {
    "versions": {"torch": torch.__version__, "keras": keras.__version__},
    "data": DATA,
    "values": {name: (data, repr(float(value))) for name, (data, value) in values.items()},
}
sections = (
    f' "{key}": {{\n'
    + ",\n".join(f"  {json.dumps({k: v})[1:-1]}" for k, v in part.items())
    + "\n }"
    for key, part in record.items()
)
print("{\n" + ",\n".join(sections) + "\n}")
