"""The publishers' live data. Each feed keeps a mirror, which is read like any folder of files."""
