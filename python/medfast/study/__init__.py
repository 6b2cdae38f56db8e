"""A study: split the rows, fit every learner in every split, and assess the results."""
