//! A server with one bucket, and short ways to call it.

use std::fmt::Write;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use growler_testkit::{Client, Reply, Request, Server};
use md5::{Digest, Md5};

pub const BUCKET: &str = "lake";
pub const DAY: Duration = Duration::from_hours(24);
/// The least size of a part that is not the last.
pub const PART: usize = 5 << 20;

pub struct Lake {
    pub server: Server,
    pub s3: Client,
}

impl Lake {
    pub fn new() -> Self {
        Self::with(&[])
    }

    pub fn with(settings: &[(&str, &str)]) -> Self {
        let server = Server::with(settings);
        let s3 = server.client("s3");
        s3.request("PUT", &format!("/{BUCKET}")).send().ok();
        Self { server, s3 }
    }

    pub fn restart(&mut self) {
        self.server.restart();
        self.s3 = self.server.client("s3");
    }

    /// `rest` is an encoded key, a query, or both.
    pub fn request(&self, method: &str, rest: &str) -> Request {
        self.s3.request(method, &format!("/{BUCKET}/{rest}"))
    }

    pub fn get(&self, rest: &str) -> Reply {
        self.request("GET", rest).send()
    }

    pub fn delete(&self, rest: &str) -> Reply {
        self.request("DELETE", rest).send()
    }

    #[track_caller]
    pub fn put(&self, rest: &str, body: impl Into<Vec<u8>>) -> Reply {
        self.request("PUT", rest).body(body).send().ok()
    }

    /// Sends a document with its MD5, which several operations require.
    pub fn send(&self, method: &str, rest: &str, document: &str) -> Reply {
        self.request(method, rest).header("content-md5", &content_md5(document)).body(document).send()
    }

    pub fn keys(&self) -> Vec<String> {
        self.get("?list-type=2").ok().xml_all("Key")
    }

    pub fn set_versioning(&self, status: &str) {
        self.put(
            "?versioning",
            format!("<VersioningConfiguration><Status>{status}</Status></VersioningConfiguration>"),
        );
    }

    /// Returns `<key>?uploadId=<id>`.
    pub fn start_upload(&self, key: &str, headers: &[(&str, &str)]) -> String {
        let started = with_headers(self.request("POST", &format!("{key}?uploads")), headers).send().ok();
        format!("{key}?uploadId={}", started.xml("UploadId"))
    }

    /// Returns the part's entry for [`Self::complete`].
    pub fn put_part(&self, upload: &str, number: u32, body: impl Into<Vec<u8>>) -> String {
        part_entry(number, header(&self.put(&format!("{upload}&partNumber={number}"), body), "etag"), "")
    }

    pub fn complete(&self, upload: &str, parts: &[&str]) -> Reply {
        self.completion(upload, parts).send()
    }

    pub fn completion(&self, upload: &str, parts: &[&str]) -> Request {
        self.request("POST", upload)
            .body(format!("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts.concat()))
    }
}

pub fn part_entry(number: u32, etag: &str, more: &str) -> String {
    format!("<Part><PartNumber>{number}</PartNumber><ETag>{etag}</ETag>{more}</Part>")
}

pub fn with_headers(request: Request, headers: &[(&str, &str)]) -> Request {
    headers.iter().fold(request, |request, (name, value)| request.header(name, value))
}

#[track_caller]
pub fn header<'r>(reply: &'r Reply, name: &str) -> &'r str {
    reply.header(name).unwrap_or_else(|| panic!("no {name} in {} {:?}", reply.status, reply.headers))
}

pub fn version_of(reply: &Reply) -> String {
    header(reply, "x-amz-version-id").to_owned()
}

pub fn content_md5(body: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(Md5::digest(body))
}

pub fn md5_hex(body: impl AsRef<[u8]>) -> String {
    Md5::digest(body).iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

/// Waits for what the server does in the background.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..1500 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("it never came to hold");
}
