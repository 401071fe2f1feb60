"""The network type, with its readers, writers and measures."""
