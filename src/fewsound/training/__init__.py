"""Train an encoder."""
