//! The canonical request of Signature Version 4.
//!
//! It is built here because aws-sigv4's own refuses valid requests, such as those signed with `Date`.

use http::request::Parts;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::claim::{self, Claim};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

/// The forms in which the path may have been signed, the usual one first.
pub(super) fn paths(path: &str, service: &str) -> Vec<String> {
    let encode = |path: &[u8]| percent_encode(path, RESERVED_IN_PATH).to_string();
    let mut paths = if service == "s3" {
        // S3 signs the path as sent, but a client may escape less in the URL than it did for the signature.
        vec![path.to_owned(), encode(&percent_decode_str(path).collect::<Vec<_>>())]
    } else {
        vec![encode(without_dot_segments(path).as_bytes()), encode(path.as_bytes())]
    };
    paths.dedup();
    paths
}

fn without_dot_segments(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(kept.pop()),
            _ => kept.push(segment),
        }
    }
    let end = if path.ends_with('/') && !kept.is_empty() { "/" } else { "" };
    format!("/{}{end}", kept.join("/"))
}

pub(super) fn request(parts: &Parts, claim: &Claim, path: &str, payload_hash: &str) -> Vec<u8> {
    let mut text = format!("{}\n{path}\n{}\n", parts.method, query(parts)).into_bytes();
    for name in claim.signed_headers.split(';') {
        text.extend([name.as_bytes(), b":", &header(parts, name), b"\n"].concat());
    }
    text.extend(["\n", &claim.signed_headers, "\n", payload_hash].concat().as_bytes());
    text
}

fn query(parts: &Parts) -> String {
    let encode = |text: &str| percent_encode(text.as_bytes(), RESERVED).to_string();
    let signed = claim::parameters(parts).filter(|(name, _)| name != "X-Amz-Signature");
    let mut pairs: Vec<_> = signed.map(|(name, value)| [encode(&name), encode(&value)]).collect();
    pairs.sort_unstable();
    pairs.iter().map(|pair| pair.join("=")).collect::<Vec<_>>().join("&")
}

/// A header's values, joined by commas, with each run of spaces made one.
fn header(parts: &Parts, name: &str) -> Vec<u8> {
    if name == "host" {
        return claim::host(parts).into();
    }
    let tidy = |value: &http::HeaderValue| {
        let words = value.as_bytes().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join(&b' ')
    };
    parts.headers.get_all(name).iter().map(tidy).collect::<Vec<_>>().join(&b',')
}
