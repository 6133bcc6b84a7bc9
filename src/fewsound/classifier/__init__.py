"""The public object and its file."""
