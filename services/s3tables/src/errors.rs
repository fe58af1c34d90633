//! S3 Tables' errors. The messages are AWS's to the letter, final full stop or its absence included.

use std::borrow::Cow;

use growler_protocol::Error;

pub(crate) fn bad_request(message: impl Into<Cow<'static, str>>) -> Error {
    Error::new(400, "BadRequestException", message)
}

pub(crate) fn not_found(message: &'static str) -> Error {
    Error::new(404, "NotFoundException", message)
}

pub(crate) fn conflict(message: &'static str) -> Error {
    Error::new(409, "ConflictException", message)
}

pub(crate) fn forbidden(message: &'static str) -> Error {
    Error::new(403, "ForbiddenException", message)
}

pub(crate) fn no_such_bucket() -> Error {
    not_found("The specified bucket does not exist.")
}

pub(crate) fn no_such_namespace() -> Error {
    not_found("The specified namespace does not exist.")
}

pub(crate) fn no_such_table() -> Error {
    not_found("The specified table does not exist.")
}

pub(crate) fn table_exists() -> Error {
    conflict("A table with an identical name already exists in the namespace.")
}

pub(crate) fn stale_token() -> Error {
    conflict("Provided version token does not match the table version token.")
}

pub(crate) fn invalid_input() -> Error {
    bad_request(
        "Invalid input. Consult the S3 Tables and/or Iceberg REST Catalog API reference for constraints on request parameters.",
    )
}

pub(crate) fn invalid_metadata() -> Error {
    bad_request("The specified metadata is not valid")
}

pub(crate) fn invalid_location() -> Error {
    bad_request("The specified metadata location is not valid.")
}

pub(crate) fn multipart_namespace() -> Error {
    bad_request("Multipart namespaces are not supported.")
}
