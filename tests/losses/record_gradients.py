"""Record what torch's autograd gives, as torch is too large to install for every test run.

With it installed: python tests/losses/record_gradients.py > tests/losses/gradients.json
"""

import json

import torch
from torch.nn import functional as f

# Each has rows at a kink: an exact prediction, a class on the margin, or two classes that tie.
DATA = {
    "numbers": ([[2.5], [0.0], [2.0], [7.8], [3.0]], [[3.0], [-0.5], [2.0], [4.0], [2.0]]),
    "vectors": ([[2.5, 0.25, -1.0], [1.0, 7.8, 3.0]], [[3.0, -0.5, 2.0], [1.0, 4.0, 1.5]]),
    "logits": ([[4.26, 1.33, -1.01], [3.76, -1.2, -3.81], [1, 2, 3], [2, 2, 1]], [0, 1, 1, 2]),
    "on the margin": ([[2, 1, -4], [2, 1, 1.5], [0, 3, 3]], [0, 0, 0]),
    "soft logits": ([[1.5, -0.3, 2.0], [0.4, -2.0, 0.0]], [[0.5, 0.5, 0.0], [0.1, 0.6, 0.3]]),
    "probabilities": ([[0.7, 0.2, 0.1], [0.5, 0.0, 0.5], [0.1, 0.6, 0.3]], [0, 1, 2]),
    "label logits": ([[1.5, -0.3], [0.4, -2.0], [-3.0, 2.2]], [[1, 1], [0, 0], [1, 0]]),
    "label probabilities": ([[0.9, 0.1], [0.4, 0.2], [0.3, 0.6]], [[1, 1], [0, 0], [1, 0]]),
    "normals": ([[1.0, 2.0], [0.5, 0.25]], [[2.5], [0.5]]),
}


def worst_hinge(z, label):
    charges = f.relu(z - z[:, label] + 1)
    return charges[:, torch.arange(3) != label].amax()


def focal(z, label):
    surprise = f.cross_entropy(z, label)
    return (1 - torch.exp(-surprise)) ** 2 * surprise


CASES = [
    ("mse", "vectors", f.mse_loss),
    ("mae", "numbers", f.l1_loss),
    ("huber:k=1", "numbers", f.huber_loss),
    ("smooth-l1", "numbers", f.smooth_l1_loss),
    ("pinball:q=0.9", "numbers", lambda x, y: 0.9 * f.relu(y - x) + 0.1 * f.relu(x - y)),
    ("smape", "numbers", lambda x, y: 2 * (x - y).abs() / (x.abs() + y.abs())),
    ("cosine", "vectors", lambda x, y: 1 - f.cosine_similarity(x, y)),
    ("hinge:over=mean", "on the margin", f.multi_margin_loss),
    ("hinge:over=mean,power=2", "logits", lambda z, y: f.multi_margin_loss(z, y, p=2)),
    ("hinge:over=max", "on the margin", worst_hinge),
    ("ce", "logits", f.cross_entropy),
    ("ce", "soft logits", f.cross_entropy),
    ("ce:smoothing=0.1", "logits", lambda z, y: f.cross_entropy(z, y, label_smoothing=0.1)),
    ("ce:clip=1e-7", "probabilities", lambda p, y: f.nll_loss(p.clamp(min=1e-7).log(), y)),
    ("kl", "soft logits", lambda z, y: f.kl_div(z.log_softmax(1), y, reduction="batchmean")),
    ("focal", "logits", focal),
    ("bce", "label logits", f.binary_cross_entropy_with_logits),
    ("bce", "label probabilities", f.binary_cross_entropy),
    ("gaussian-nll", "normals", lambda x, y: f.gaussian_nll_loss(x[:, :1], y, x[:, 1:] ** 2)),
]


def gradient(function, prediction, target):
    x = torch.tensor([prediction], dtype=torch.float64, requires_grad=True)
    y = torch.tensor([target], dtype=torch.long if isinstance(target, int) else torch.float64)
    function(x, y).sum().backward()
    return x.grad[0].tolist()


def recorded(spec, data, function):
    rows = [gradient(function, *row) for row in zip(*DATA[data], strict=True)]
    return json.dumps([spec, data, rows])


print(f'{{\n "torch": "{torch.__version__}",\n "data": {json.dumps(DATA)},\n "gradients": [')
print(",\n".join(f"  {recorded(*case)}" for case in CASES))
print(" ]\n}")
