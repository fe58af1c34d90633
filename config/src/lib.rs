//! Settings for growler: defaults, a file, the environment and flags.
