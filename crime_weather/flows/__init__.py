"""Four more flows, each a schema, pure transforms and a thin asset on the shared parts."""
