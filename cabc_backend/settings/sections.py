"""The questions under which the dialogs and the command's help group the settings."""

OUTCOME = "What to predict"
STUDY = "How the study was designed"
FEATURES = "Which features to use"
GROUPS = "How the features are grouped"
PANEL = "What to deliver"
VALIDATION = "How to validate"
METHOD = "How to search"
CLUSTERS = "How to form clusters"
SCORE = "How to score clusters"
STOPPING = "When to stop"
EFFORT = "How much to compute"

ITEMS = "What to classify"
LIMITS = "Where the sets end"
RECURSION = "Whether to narrow set A"

ORDER = (
    *(OUTCOME, STUDY, GROUPS, PANEL, VALIDATION, FEATURES, METHOD, CLUSTERS, SCORE, STOPPING, EFFORT),
    *(ITEMS, LIMITS, RECURSION),
)
