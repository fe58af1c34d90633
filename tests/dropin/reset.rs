use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use growler_testkit::{Reply, Server};
use serde_json::json;

use crate::support::{admin, create_table_bucket, table_buckets};

fn reset(server: &Server) {
    assert_eq!(admin(server, "POST", "/_floci/state/reset").ok().json(), json!({"status": "OK"}));
}

#[test]
fn it_empties_every_account_on_disk_too() {
    for mode in ["memory", "hybrid", "persistent"] {
        let mut server = Server::with(&[("FLOCI_STORAGE_MODE", mode)]);
        let other = |server: &Server| server.client("s3tables").in_account("111122223333").in_region("eu-west-1");
        create_table_bucket(&other(&server), "gone").ok();
        server.stop();
        server.restart();
        create_table_bucket(&server.client("s3tables"), "gone").ok();
        reset(&server);
        assert!(table_buckets(&server.client("s3tables")).is_empty(), "{mode}");
        server.restart();
        assert!(table_buckets(&other(&server)).is_empty(), "{mode}");
        create_table_bucket(&other(&server), "gone").ok();
    }
}

#[test]
fn it_puts_the_clock_back() {
    let server = Server::start();
    let now = || {
        let reply = server.client("admin").request("POST", "/_floci/clock").json(&json!({"advanceSeconds": 0})).send();
        reply.ok().json()["now"].as_str().unwrap().to_owned()
    };
    server.advance_clock(Duration::from_hours(24));
    let tomorrow = now();
    reset(&server);
    assert!(now() < tomorrow);
}

#[test]
fn a_stalled_upload_is_turned_away_and_leaves_nothing() {
    let server = Server::start();
    let tables = server.client("s3tables");
    let request = tables.request("PUT", "/buckets").header("expect", "100-continue").json(&json!({"name": "late"}));
    let mut stream = tables.connect().unwrap();
    stream.write_all(request.head().as_bytes()).unwrap();
    // The server asks for the body once the request is under way.
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();

    reset(&server);
    let mut received = Vec::new();
    stream.read_to_end(&mut received).unwrap();
    assert_eq!(Reply::parse(&received, false).unwrap().outcome(), "503 ServiceUnavailable");
    assert!(table_buckets(&tables).is_empty());
}

#[test]
fn resets_and_writers_at_once_leave_a_consistent_state() {
    let mut server = Server::with(&[("FLOCI_STORAGE_MODE", "persistent")]);
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for writer in 0..3 {
            let (tables, done) = (server.client("s3tables"), &done);
            scope.spawn(move || {
                for round in (0..).take_while(|_| !done.load(Ordering::Relaxed)) {
                    let outcome = create_table_bucket(&tables, &format!("b-{writer}-{round}")).outcome();
                    assert!(["200", "503 ServiceUnavailable"].contains(&outcome.as_str()), "{outcome}");
                }
            });
        }
        let resetters = [(); 2].map(|()| scope.spawn(|| (0..10).for_each(|_| reset(&server))));
        let outcomes = resetters.map(std::thread::ScopedJoinHandle::join);
        done.store(true, Ordering::Relaxed);
        assert!(outcomes.iter().all(Result::is_ok));
    });
    let before = table_buckets(&server.client("s3tables"));
    server.restart();
    assert_eq!(table_buckets(&server.client("s3tables")), before);
}

#[test]
fn only_a_post_resets() {
    let server = Server::start();
    create_table_bucket(&server.client("s3tables"), "kept").ok();
    assert_eq!(admin(&server, "GET", "/_floci/state/reset").status, 405);
    assert_eq!(table_buckets(&server.client("s3tables")), ["kept"]);
}
