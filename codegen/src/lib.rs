//! Turns an AWS API model into types, routes and constraints for growler.
