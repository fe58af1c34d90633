//! Amazon SQS for growler.
