"""The service: HTTP routes, the store and the command line."""
