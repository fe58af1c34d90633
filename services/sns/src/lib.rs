//! Amazon SNS for growler.
