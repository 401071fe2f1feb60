"""Maximum pseudolikelihood: a logistic regression of ties on their change statistics."""
