"""The metrics of each kind of outcome, with their words. KNIME reads this without the numerical libraries."""

METRICS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
    "f_measure": "F-measure",
    "auc": "area under the ROC curve",
    "kappa": "Cohen's kappa",
}
