//! A server with one table.

use growler_testkit::{Server, encode};
use serde_json::json;

pub const BUCKET_ARN: &str = "arn:aws:s3tables:us-east-1:000000000000:bucket/lake";

/// The table `ns.t` has one column, `ids`, which is a list.
pub struct Lake {
    pub server: Server,
    pub table_arn: String,
}

impl Lake {
    pub fn with(settings: &[(&str, &str)]) -> Self {
        let server = Server::with(settings);
        let (client, bucket) = (server.client("s3tables"), encode(BUCKET_ARN));
        client.request("PUT", "/buckets").json(&json!({"name": "lake"})).send().ok();
        client.request("PUT", &format!("/namespaces/{bucket}")).json(&json!({"namespace": ["ns"]})).send().ok();
        let list = json!({"type": "list", "element-id": 2, "element": "long", "element-required": false});
        let schema = json!({"type": "struct", "fields": [{"id": 1, "name": "ids", "type": list, "required": false}]});
        client.request("POST", &Self::tables()).json(&json!({"name": "t", "schema": schema})).send().ok();
        let table = client.request("GET", &format!("/get-table?tableBucketARN={bucket}&namespace=ns&name=t")).send();
        Self { table_arn: table.json()["tableARN"].as_str().unwrap().to_owned(), server }
    }

    /// The namespace's tables, on the Iceberg REST endpoint.
    pub fn tables() -> String {
        format!("/iceberg/v1/{}/namespaces/ns/tables", encode(BUCKET_ARN))
    }
}
