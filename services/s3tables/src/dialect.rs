//! How S3 Tables words a broken constraint, which is seldom as its model would.

use growler_protocol::model::{Rule, Violation};
use growler_protocol::{Call, Dialect, Error};

use crate::S3Tables;
use crate::errors::{bad_request, invalid_input, invalid_limit, invalid_metadata};

/// Shapes whose rules the handlers apply, since those depend on the operation or on lenient mode.
const LEFT_TO_HANDLERS: [&str; 12] = [
    "TableBucketName",
    "NamespaceName",
    "CreateNamespaceRequestNamespaceList",
    "TableName",
    "TableARN",
    "ResourceArn",
    "MetadataLocation",
    "NextToken",
    "EncryptionConfigurationKmsKeyArnString",
    "ListTableBucketsRequestPrefixString",
    "ListNamespacesRequestPrefixString",
    "ListTablesRequestPrefixString",
];

enum Verdict {
    Accept,
    Refuse(Error),
    /// The generic `ValidationException`.
    Standard,
}

impl Dialect for S3Tables {
    fn malformed(&self, _: &Call, _: &str, detail: &str) -> Error {
        invalid_input().with_hint(detail.to_owned())
    }

    fn invalid(&self, call: &Call, violations: Vec<Violation>) -> Option<Error> {
        let mut standard = Vec::new();
        for violation in violations {
            match judge(call.operation(), &violation) {
                Verdict::Accept => {}
                Verdict::Refuse(refusal) => return Some(refusal),
                Verdict::Standard => standard.push(Violation { value: None, ..violation }),
            }
        }
        call.protocol().invalid(&standard)
    }
}

fn judge(operation: &str, violation: &Violation) -> Verdict {
    let Violation { shape, member, rule, path, value } = violation;
    let creates = operation.starts_with("Create");
    let refuse = |message: &'static str| Verdict::Refuse(bad_request(message));
    match (*shape, rule) {
        _ if path.starts_with("metadata.") => Verdict::Refuse(invalid_metadata().with_hint(violation.to_string())),
        _ if operation == "PutTableBucketMaintenanceConfiguration" => Verdict::Standard,
        (shape, _) if LEFT_TO_HANDLERS.contains(&shape) => Verdict::Accept,
        ("VersionToken", _) if operation != "UpdateTableMetadataLocation" => Verdict::Accept,
        ("ListTableBucketsLimit" | "ListNamespacesLimit" | "ListTablesLimit", Rule::MaxValue(_)) => Verdict::Accept,
        ("ListTableBucketsLimit" | "ListNamespacesLimit" | "ListTablesLimit", _) => Verdict::Refuse(invalid_limit()),
        ("OpenTableFormat", _) => refuse("The specified open table format is not valid"),
        ("SSEAlgorithm", _) => refuse("The specified SSE algorithm is invalid."),
        ("StorageClass", _) if creates => refuse("The specified storage class is not valid."),
        ("TagKey" | "TagValue", _) if creates => refuse("The provided tags are invalid."),
        (_, Rule::Required) if *member == "tagKeys" => refuse("The provided tags are invalid."),
        ("TableMaintenanceType", _) => Verdict::Refuse(bad_request(format!(
            "Invalid table maintenance type: {}",
            value.as_deref().unwrap_or_default()
        ))),
        ("IcebergCompactionStrategy", _) => refuse("The compaction strategy specified is not valid."),
        ("MaintenanceStatus", _) => {
            refuse("The specified status is invalid. Value must be either 'enabled' or 'disabled.'")
        }
        ("PositiveInteger", _) if operation == "PutTableMaintenanceConfiguration" => Verdict::Accept,
        _ => Verdict::Standard,
    }
}
