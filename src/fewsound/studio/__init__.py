"""The web page and its HTTP API. The modules that need the `serve` extra are `app`, `server` and `routes`."""
