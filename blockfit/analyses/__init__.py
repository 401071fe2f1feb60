"""The job kinds. Each is one module here and one line in `registry`."""
