"""The types that a study passes from one step to the next."""
