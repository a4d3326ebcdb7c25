"""The crimes: their source, schema and rules."""
