"""The formulas."""

# The names and aliases that each module registers. A run imports only the modules that it names.
BUILT_IN = {
    "numbers.regression": (
        "mse l2 rmse mae l1 median-ae mape smape msle rmsle log-cosh pinball smooth-l1"
    ),
    "numbers.deviances": "poisson gamma tweedie",
    "numbers.robust": "huber bisquare tukey cauchy andrews hampel",
    "numbers.vectors": "cosine",
    "forecasts.quantiles": "wis interval-score winkler coverage mase",
    "forecasts.crps": "crps",
    "forecasts.normal": "gaussian-nll",
    "numbers.ratios": "r2 wape wmape",
    "numbers.correlations": "pearson spearman",
    "samples.grades": "mean",
    "samples.attempts": "pass",
    "samples.retrieval": "ndcg mrr map",
    "classes.classification": "hinge svm brier",
    "classes.decisions": "zero-one hamming accuracy balanced-accuracy precision recall f1",
    "classes.agreement": "mcc matthews-corrcoef kappa cohen-kappa",
    "classes.overlap": "dice iou jaccard dice-loss",
    "classes.logarithmic": (
        "cross-entropy log-loss ce nll binary-cross-entropy bce kl perplexity ppl bits-per-byte bpb"
    ),
    "classes.focal": "focal",
    "classes.probabilistic": "roc-auc auc auroc average-precision ece",
}
