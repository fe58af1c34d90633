//! Amazon S3 Tables for growler.
