use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use growler_testkit::{Reply, Server};
use serde_json::json;

fn health(server: &Server) -> std::io::Result<Reply> {
    server.client("").unsigned().request("GET", "/_floci/health").try_send()
}

fn wait_until_healthy(server: &Server) {
    let mut waits = std::iter::repeat_n(Duration::from_millis(20), 3000);
    while !health(server).is_ok_and(|reply| reply.status == 200) {
        std::thread::sleep(waits.next().expect("the server did not recover"));
    }
}

fn connect_and_send(server: &Server, bytes: &[u8]) -> TcpStream {
    let mut stream = server.client("").connect().unwrap();
    stream.write_all(bytes).unwrap();
    stream
}

/// What arrives before the server closes the connection.
fn until_closed(mut stream: TcpStream) -> Vec<u8> {
    let mut received = Vec::new();
    stream.read_to_end(&mut received).unwrap();
    received
}

#[test]
fn a_client_that_goes_quiet_is_disconnected() {
    let server = Server::with(&[("FLOCI_IDLE_TIMEOUT_SECONDS", "1")]);
    let half_a_body = server.client("s3tables").request("PUT", "/buckets").body("{}").head() + "{";
    let [silent, half_a_head, kept_alive, http2, half_a_body] = [
        "",
        "GET / HTTP/1.1\r\nhost",
        "GET /health HTTP/1.1\r\n\r\n",
        "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        &half_a_body,
    ]
    .map(|text| connect_and_send(&server, text.as_bytes()))
    .map(until_closed);
    assert!(silent.is_empty() && half_a_head.is_empty() && !http2.is_empty());
    assert_eq!(Reply::parse(&kept_alive, false).unwrap().status, 200);
    assert_eq!(Reply::parse(&half_a_body, false).unwrap().outcome(), "400 RequestTimeout");
}

#[test]
fn a_connection_past_the_limit_is_told_so() {
    let server = Server::with(&[("FLOCI_MAX_CONNECTIONS", "3")]);
    let held: Vec<_> = (0..3).map(|_| connect_and_send(&server, b"")).collect();
    let refusal = health(&server).unwrap();
    assert!(refusal.status == 503 && refusal.text().contains("FLOCI_MAX_CONNECTIONS"));
    drop(held);
    wait_until_healthy(&server);
}

#[test]
fn an_oversized_head_is_refused() {
    let server = Server::start();
    let many = format!("GET / HTTP/1.1\r\n{}\r\n", "a: b\r\n".repeat(101));
    let long_uri = format!("GET /{} HTTP/1.1\r\n\r\n", "a".repeat(66_000));
    for (head, status) in [(many, 431), (long_uri, 414)] {
        assert_eq!(
            Reply::parse(&until_closed(connect_and_send(&server, head.as_bytes())), false).unwrap().status,
            status
        );
    }
}

#[test]
fn deep_nesting_is_refused_in_every_format() {
    let server = Server::start();
    let deep = |open: &str, close: &str| open.repeat(9000) + &close.repeat(9000);
    let kms = server.client("kms").request("POST", "/").header("x-amz-target", "TrentService.CreateKey");
    assert_eq!(kms.body(deep("{\"a\":", "}")).send().outcome(), "400 SerializationException");
    assert_eq!(
        server.client("sts").query("GetCallerIdentity", &[(&deep("a.", ""), "")]).outcome(),
        "400 MalformedInput"
    );

    let bucket = server.client("s3").request("PUT", "/bucket");
    assert_eq!(bucket.body(deep("<a>", "</a>")).send().outcome(), "400 MalformedXML");

    let s3tables = server.client("s3tables");
    let arn = s3tables.request("PUT", "/buckets").json(&json!({"name": "lake"})).send().json()["arn"].clone();
    let policy =
        s3tables.request("PUT", &format!("/buckets/{}/policy", growler_testkit::encode(arn.as_str().unwrap())));
    assert_eq!(
        policy.json(&json!({"resourcePolicy": deep("[", "]")})).send().message(),
        "The specified policy is malformed"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_descriptors_does_not_end_the_accept_loop() {
    let server = Server::start();
    server.limit(rustix::process::Resource::Nofile, Some(32));
    let held: Vec<_> = (0..64).map(|_| connect_and_send(&server, b"")).collect();
    server.wait_for_log("cannot accept a connection");
    drop(held);
    wait_until_healthy(&server);
}

#[test]
fn a_client_that_stops_reading_loses_its_connection() {
    let server = Server::with(&[("FLOCI_IDLE_TIMEOUT_SECONDS", "1"), ("FLOCI_LOG_LEVEL", "debug")]);
    let (s3, size) = (server.client("s3"), 48 << 20);
    s3.request("PUT", "/bucket").send().ok();
    s3.request("PUT", "/bucket/big").header("x-amz-content-sha256", "UNSIGNED-PAYLOAD").body(vec![0; size]).send().ok();
    let download = connect_and_send(&server, s3.request("GET", "/bucket/big").head().as_bytes());
    server.wait_for_log("it was idle for too long");
    assert!(until_closed(download).len() < size);
}
