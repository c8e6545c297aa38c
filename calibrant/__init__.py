"""Wiring: settings, routes, the command line, the demo and the Python client. Importing it loads no Django."""
