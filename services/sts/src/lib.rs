//! AWS STS for growler.
