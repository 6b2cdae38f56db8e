"""Hidden Markov models, and the classifiers that are made of them."""
