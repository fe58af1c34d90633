//! A server with one table.

use base64::prelude::{BASE64_STANDARD, Engine};
use growler_testkit::{Reply, Request, Server, encode};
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

    pub fn put_rows(&self, payload: &[u8]) -> Request {
        let checksum = BASE64_STANDARD.encode(crc32fast::hash(payload).to_be_bytes());
        let target = format!("/tables/rows?tableArn={}", encode(&self.table_arn));
        let request = self.server.client("s3tables").request("POST", &target);
        request.header("x-amz-payload-format", "JSON").header("x-amz-checksum-crc32", &checksum).body(payload)
    }

    /// Makes `content` the table's metadata file, and loads the table.
    pub fn load_from(&self, name: &str, content: Vec<u8>) -> Reply {
        let client = self.server.client("s3tables");
        let pointer = format!("/tables/{}/ns/t/metadata-location", encode(BUCKET_ARN));
        let current = client.request("GET", &pointer).send().json();
        let location = format!("{}/{name}.metadata.json", current["warehouseLocation"].as_str().unwrap());
        client.for_service("s3").request("PUT", &location.replacen("s3://", "/", 1)).body(content).send().ok();
        let commit = json!({"versionToken": current["versionToken"], "metadataLocation": location});
        client.request("PUT", &pointer).json(&commit).send().ok();
        self.load()
    }

    pub fn load(&self) -> Reply {
        self.server.client("s3tables").request("GET", &format!("{}/t", Self::tables())).send()
    }
}
