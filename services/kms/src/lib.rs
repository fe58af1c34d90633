//! AWS KMS for growler.
