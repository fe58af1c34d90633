use std::net::TcpListener;
use std::process::Output;

use growler_testkit::{Client, Reply, Server, command};
use serde_json::json;

/// A port that nothing listens on.
pub fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

pub fn port_of(server: &Server) -> &str {
    server.address().rsplit(':').next().unwrap()
}

pub fn admin(server: &Server, method: &str, path: &str) -> Reply {
    server.client("admin").unsigned().request(method, path).send()
}

pub fn create_table_bucket(client: &Client, name: &str) -> Reply {
    client.for_service("s3tables").request("PUT", "/buckets").json(&json!({"name": name})).send()
}

pub fn table_buckets(client: &Client) -> Vec<String> {
    let listed = client.for_service("s3tables").request("GET", "/buckets").send().ok().json();
    let buckets = listed["tableBuckets"].as_array().unwrap();
    buckets.iter().map(|bucket| bucket["name"].as_str().unwrap().to_owned()).collect()
}

/// Runs growler to its end, in a folder of its own.
pub fn run(arguments: &[&str], settings: &[(&str, &str)]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    command().args(arguments).envs(settings.iter().copied()).current_dir(&folder).output().unwrap()
}

/// All that growler printed before it failed.
#[track_caller]
pub fn failure(arguments: &[&str], settings: &[(&str, &str)]) -> String {
    let output = run(arguments, settings);
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
