"""Models scored out of sample: cheap pilots, and refits of the user's estimator."""
