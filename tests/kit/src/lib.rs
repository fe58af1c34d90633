//! Starts the growler binary and talks to it over sockets, for tests.
