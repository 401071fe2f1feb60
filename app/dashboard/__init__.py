"""The pages that a browser gets, and a job's report."""
