"""Installs the clients, starts growler and runs the suites. Needs only the standard library."""
