"""The formulas."""

# The names and aliases that each module registers. A run imports only the modules that it names.
BUILT_IN = {
    "regression": "mse l2 rmse mae l1 median-ae mape smape msle rmsle log-cosh pinball smooth-l1",
    "deviances": "poisson gamma tweedie",
    "robust": "huber bisquare tukey cauchy andrews hampel",
    "vectors": "cosine",
    "forecasts": "wis interval-score winkler coverage mase",
    "crps": "crps",
    "normal": "gaussian-nll",
    "ratios": "r2 wape wmape",
    "correlations": "pearson spearman",
    "grades": "mean",
    "attempts": "pass",
    "retrieval": "ndcg mrr map",
    "classification": "hinge svm brier",
    "decisions": "zero-one hamming accuracy balanced-accuracy precision recall f1",
    "agreement": "mcc matthews-corrcoef kappa cohen-kappa",
    "overlap": "dice iou jaccard dice-loss",
    "logarithmic": (
        "cross-entropy log-loss ce nll binary-cross-entropy bce kl perplexity ppl bits-per-byte bpb"
    ),
    "focal": "focal",
    "probabilistic": "roc-auc auc auroc average-precision ece",
}
