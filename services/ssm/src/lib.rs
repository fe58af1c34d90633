//! AWS Systems Manager Parameter Store for growler.
