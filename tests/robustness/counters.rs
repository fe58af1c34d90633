//! One counter in each service, kept in whatever that service stores. They are the crash test's model.

use std::io;

use growler_testkit::{Client, Reply, Request, encode};
use serde_json::{Value, json};

const BUCKET_ARN: &str = "arn:aws:s3tables:us-east-1:000000000000:bucket/crash";
const TOPIC: &str = "arn:aws:sns:us-east-1:000000000000:crash";
const QUEUE: &str = "http://localhost/000000000000/crash";

pub struct Counter {
    pub name: &'static str,
    /// Makes what the counter is kept in.
    pub create: fn(&Client) -> io::Result<()>,
    /// Takes it to this value from the one before. Fails if the server is gone.
    pub write: fn(&Client, u64) -> io::Result<()>,
    /// `None` if there is no value. Panics on one that is torn.
    pub read: fn(&Client) -> Option<u64>,
}

pub const COUNTERS: [Counter; 9] = [
    Counter {
        name: "S3 object",
        create: |client| done(s3(client, "PUT", "/crash")),
        write: |client, value| done(s3(client, "PUT", "/crash/object").body(content(value))),
        read: |client| object(client, "/crash/object"),
    },
    Counter {
        name: "S3 multipart object",
        create: |client| done(s3(client, "PUT", "/crash-parts")),
        write: upload_in_parts,
        read: |client| object(client, "/crash-parts/object"),
    },
    Counter {
        name: "Iceberg table",
        create: create_table,
        write: |client, value| {
            let update = json!({"action": "set-properties", "updates": {"value": value.to_string()}});
            done(iceberg(client, "POST", "/t").json(&json!({"requirements": [], "updates": [update]})))
        },
        // A table whose metadata file is missing gives a 400, which fails the test.
        read: |client| number(&found(iceberg(client, "GET", "/t"))?.json()["metadata"]["properties"]["value"]),
    },
    Counter {
        name: "IAM user",
        create: |client| done(query(client, "iam", "CreateUser&UserName=crash")),
        write: |client, value| {
            done(query(
                client,
                "iam",
                &format!("TagUser&UserName=crash&Tags.member.1.Key=k&Tags.member.1.Value={value}"),
            ))
        },
        read: |client| {
            found(query(client, "iam", "ListUserTags&UserName=crash"))?.xml_all("Value").first()?.parse().ok()
        },
    },
    Counter {
        name: "KMS key",
        create: |client| done(kms(client, "CreateKey", json!({}))),
        write: |client, value| {
            let id = kms(client, "ListKeys", json!({})).try_send()?.ok().json()["Keys"][0]["KeyId"].clone();
            done(kms(client, "UpdateKeyDescription", json!({"KeyId": id, "Description": value.to_string()})))
        },
        read: |client| {
            let id = found(kms(client, "ListKeys", json!({})))?.json()["Keys"].get(0)?["KeyId"].clone();
            number(&found(kms(client, "DescribeKey", json!({"KeyId": id})))?.json()["KeyMetadata"]["Description"])
        },
    },
    Counter {
        name: "SQS queue",
        create: |client| done(sqs(client, "CreateQueue", json!({"QueueName": "crash"}))),
        write: |client, value| {
            // The large ones fill the journal, so that some crashes come while the database takes it over.
            let body = "x".repeat(if value % 4 == 0 { 100_000 } else { 8 });
            done(sqs(client, "SendMessage", json!({"QueueUrl": QUEUE, "MessageBody": body})))
        },
        read: |client| {
            let asked = sqs(client, "GetQueueAttributes", json!({"QueueUrl": QUEUE, "AttributeNames": ["All"]}));
            number(&found(asked)?.json()["Attributes"]["ApproximateNumberOfMessages"]).filter(|count| *count > 0)
        },
    },
    Counter {
        name: "SNS topic",
        create: |client| done(query(client, "sns", "CreateTopic&Name=crash")),
        write: |client, value| {
            done(query(
                client,
                "sns",
                &format!("TagResource&ResourceArn={TOPIC}&Tags.member.1.Key=k&Tags.member.1.Value={value}"),
            ))
        },
        read: |client| {
            found(query(client, "sns", &format!("ListTagsForResource&ResourceArn={TOPIC}")))?
                .xml_all("Value")
                .first()?
                .parse()
                .ok()
        },
    },
    Counter {
        name: "secret",
        create: |client| done(secrets(client, "CreateSecret", json!({"Name": "crash"}))),
        write: |client, value| {
            done(secrets(client, "UpdateSecret", json!({"SecretId": "crash", "Description": value.to_string()})))
        },
        read: |client| {
            number(&found(secrets(client, "DescribeSecret", json!({"SecretId": "crash"})))?.json()["Description"])
        },
    },
    Counter {
        name: "parameter",
        create: |_| Ok(()),
        write: |client, value| {
            let parameter = json!({"Name": "crash", "Type": "String", "Value": value.to_string(), "Overwrite": true});
            done(target(client, "ssm", "AmazonSSM.PutParameter", parameter))
        },
        read: |client| {
            number(
                &found(target(client, "ssm", "AmazonSSM.GetParameter", json!({"Name": "crash"})))?.json()["Parameter"]
                    ["Value"],
            )
        },
    },
];

fn done(request: Request) -> io::Result<()> {
    request.try_send().map(|reply| drop(reply.ok()))
}

fn found(request: Request) -> Option<Reply> {
    let reply = request.send();
    let is_missing =
        reply.status == 404 || ["NotFound", "DoesNotExist"].iter().any(|code| reply.outcome().contains(code));
    (!is_missing).then(|| reply.ok())
}

fn number(text: &Value) -> Option<u64> {
    text.as_str()?.parse().ok()
}

/// By turns small enough to sit in its record, a file, and a file that is written in pieces.
fn content(value: u64) -> Vec<u8> {
    value.to_be_bytes().repeat(match value % 3 {
        0 => 2,
        1 => 400,
        _ => 80_000,
    })
}

fn object(client: &Client, path: &str) -> Option<u64> {
    let body = found(s3(client, "GET", path))?.body;
    let value = u64::from_be_bytes(body[..8].try_into().unwrap());
    assert!(body == content(value), "{path} is torn");
    Some(value)
}

fn upload_in_parts(client: &Client, value: u64) -> io::Result<()> {
    let id = s3(client, "POST", "/crash-parts/object?uploads").try_send()?.ok().xml("UploadId");
    let upload = format!("/crash-parts/object?uploadId={}", encode(&id));
    let part = s3(client, "PUT", &format!("{upload}&partNumber=1")).body(content(value)).try_send()?.ok();
    let parts = format!("<Part><PartNumber>1</PartNumber><ETag>{}</ETag></Part>", part.header("etag").unwrap());
    done(s3(client, "POST", &upload).body(format!("<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>")))
}

fn create_table(client: &Client) -> io::Result<()> {
    let s3tables = client.for_service("s3tables");
    done(s3tables.request("PUT", "/buckets").json(&json!({"name": "crash"})))?;
    done(s3tables.request("PUT", &format!("/namespaces/{}", encode(BUCKET_ARN))).json(&json!({"namespace": ["ns"]})))?;
    let schema = json!({"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": true}]});
    done(iceberg(client, "POST", "").json(&json!({"name": "t", "schema": schema})))
}

fn s3(client: &Client, method: &str, path: &str) -> Request {
    client.for_service("s3").request(method, path)
}

fn iceberg(client: &Client, method: &str, table: &str) -> Request {
    client
        .for_service("s3tables")
        .request(method, &format!("/iceberg/v1/{}/namespaces/ns/tables{table}", encode(BUCKET_ARN)))
}

fn query(client: &Client, service: &str, action: &str) -> Request {
    client.for_service(service).request("POST", "/").body(format!("Action={action}"))
}

fn target(client: &Client, service: &str, target: &str, input: Value) -> Request {
    client.for_service(service).request("POST", "/").header("x-amz-target", target).json(&input)
}

fn kms(client: &Client, operation: &str, input: Value) -> Request {
    target(client, "kms", &format!("TrentService.{operation}"), input)
}

fn sqs(client: &Client, operation: &str, input: Value) -> Request {
    target(client, "sqs", &format!("AmazonSQS.{operation}"), input)
}

fn secrets(client: &Client, operation: &str, input: Value) -> Request {
    target(client, "secretsmanager", &format!("secretsmanager.{operation}"), input)
}
