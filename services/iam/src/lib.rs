//! AWS IAM for growler.
