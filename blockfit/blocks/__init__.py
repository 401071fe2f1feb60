"""Block recovery and the hierarchical ERGM."""
