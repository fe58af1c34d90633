//! AWS Secrets Manager for growler.
