//! A small, fast stand-in for AWS, with Amazon S3 Tables that really hold data.

mod admin;
#[doc(hidden)]
pub mod cli;
mod logging;
mod server;
mod services;
