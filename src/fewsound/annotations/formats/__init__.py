"""One reader for each format of label file."""
