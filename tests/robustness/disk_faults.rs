//! A limit on the size of files stands in for a full disk, since it needs no privileges. `real_disk` has the real one.

use std::path::Path;

use growler_testkit::{Reply, Server, command};
use rustix::process::Resource;

fn with_an_object(mode: &str) -> Server {
    with_an_object_in(Path::new("data"), mode)
}

pub fn with_an_object_in(data: &Path, mode: &str) -> Server {
    let server = Server::with(&[
        ("FLOCI_STORAGE_MODE", mode),
        ("FLOCI_STORAGE_PERSISTENT_PATH", data.to_str().unwrap()),
        ("FLOCI_STORAGE_SERVICES_S3_FLUSH_INTERVAL_MS", "10"),
    ]);
    server.client("s3").request("PUT", "/bucket").send().ok();
    put(&server, vec![1; 2000]).ok();
    server
}

pub fn put(server: &Server, content: Vec<u8>) -> Reply {
    server.client("s3").request("PUT", "/bucket/key").body(content).send()
}

pub fn get(server: &Server) -> Vec<u8> {
    server.client("s3").request("GET", "/bucket/key").send().ok().body
}

pub fn health(server: &Server) -> Reply {
    server.client("").unsigned().request("GET", "/_floci/health").send()
}

#[test]
fn a_body_that_does_not_fit_fails_alone() {
    let server = with_an_object("persistent");
    server.limit(Resource::Fsize, Some(1 << 20));
    assert_eq!(put(&server, vec![2; 2 << 20]).outcome(), "500 InternalError");
    assert_eq!((get(&server), health(&server).status), (vec![1; 2000], 503));
    assert_eq!(std::fs::read_dir(server.data_folder().join("blobs/s3")).unwrap().count(), 1);

    server.limit(Resource::Fsize, None);
    put(&server, vec![3; 2 << 20]).ok();
    health(&server).ok();
}

#[test]
fn a_failed_flush_is_never_read_and_stops_further_changes() {
    let mut server = with_an_object("persistent");
    server.limit(Resource::Fsize, Some(0));
    assert_eq!(put(&server, vec![2]).outcome(), "500 InternalError");
    assert_eq!(get(&server), vec![1; 2000]);
    assert!(health(&server).json()["error"].as_str().unwrap().contains("File too large"));

    server.limit(Resource::Fsize, None);
    assert_eq!(put(&server, vec![3]).status, 500);
    assert!(!server.stop().success());
    server.restart();
    assert_eq!(get(&server), vec![1; 2000]);
}

#[test]
fn hybrid_mode_stops_taking_what_it_cannot_save() {
    let server = with_an_object("hybrid");
    server.limit(Resource::Fsize, Some(0));
    assert!((0..100_000).any(|_| put(&server, vec![2]).status == 500));
    assert_eq!(health(&server).status, 503);
}

#[test]
fn a_missing_blob_stops_the_start_up() {
    let mut server = with_an_object("persistent");
    server.stop();
    std::fs::remove_dir_all(server.data_folder().join("blobs/s3")).unwrap();
    let output = command()
        .args(["--port", "0", "--storage-mode", "wal", "--data-dir"])
        .arg(server.data_folder())
        .output()
        .unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(error.contains("is damaged") && error.contains("blobs/s3"), "{error}");
}
