"""The decision tree, the random forest and gradient boosting."""
