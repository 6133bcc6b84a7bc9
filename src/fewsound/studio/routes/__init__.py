"""The HTTP endpoints: `inference` is the API, and the others serve the page."""
