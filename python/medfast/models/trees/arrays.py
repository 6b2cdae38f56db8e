"""What predicting with fitted trees needs. It is apart from the estimators, which import slowly."""

from medfast import _core
from medfast.data.arrays import Floats
from medfast.models.logits import class_logits

# In the order of the core's TreeNodes.
NODE_ARRAYS = (
    "feature_",
    "threshold_",
    "first_child_",
    "default_child_",
    "branch_start_",
    "branch_category_",
    "branch_child_",
)


def boosted_probabilities(scores: Floats, n_threads: int | None = None) -> Floats:
    """Rows × classes, from a logit for each class or the log-odds of the second of two."""
    return _core.softmax(class_logits(scores), n_threads)
