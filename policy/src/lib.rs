//! The IAM policy language and AWS's evaluation logic, without I/O.
