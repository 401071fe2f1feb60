"""The first blocks of a fit: more groups than there are blocks, merged by likelihood."""
