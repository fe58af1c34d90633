//! Amazon S3 for growler.
