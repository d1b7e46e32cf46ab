"""The kinds of prediction."""

FROM_CHOICES = ("logits", "probs", "confidence", "token-logprobs")
