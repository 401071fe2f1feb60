"""Mixed membership, from ties or from counts of ties into groups; and the scale-up method."""
