//! The canonical request of Signature Version 4.
//!
//! It is built here because aws-sigv4's own refuses valid requests, such as those signed with `Date`.

use std::borrow::Cow;
use std::iter::{once, once_with};

use http::request::Parts;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode, utf8_percent_encode};

use super::claim::{self, Claim};
use crate::Call;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

/// The forms in which the path may have been signed, the usual one first.
pub(super) fn paths<'a>(path: &'a str, service: &str) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
    let is_s3 = service == "s3";
    let encode = |path: &[u8]| Cow::Owned(percent_encode(path, RESERVED_IN_PATH).collect());
    let usual = if is_s3 { path.into() } else { encode(without_dot_segments(path).as_bytes()) };
    // S3 signs the path as sent, but a client may escape less in the URL than it did for the signature.
    let other = move || encode(&if is_s3 { percent_decode_str(path).into() } else { Cow::from(path.as_bytes()) });
    once(usual.clone()).chain(once_with(other).filter(move |other| *other != usual))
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

pub(super) fn request(call: &Call, claim: &Claim, path: &str, payload_hash: &str) -> Vec<u8> {
    let mut text = Vec::with_capacity(1024);
    push(&mut text, [call.method().as_str(), "\n", path, "\n"]);
    push_query(&mut text, call);
    text.push(b'\n');
    for name in claim.signed_headers.split([';']) {
        push(&mut text, [name, ":"]);
        push_header(&mut text, call.head(), name);
        text.push(b'\n');
    }
    push(&mut text, ["\n", &claim.signed_headers, "\n", payload_hash]);
    text
}

fn push<'a>(text: &mut Vec<u8>, pieces: impl IntoIterator<Item = &'a str>) {
    for piece in pieces {
        text.extend_from_slice(piece.as_bytes());
    }
}

fn push_query(text: &mut Vec<u8>, call: &Call) {
    let signed = call.query_pairs().iter().filter(|(name, _)| name != "X-Amz-Signature");
    let encode = |part| Cow::from(utf8_percent_encode(part, RESERVED));
    let mut pairs: Vec<_> = signed.map(|(name, value)| (encode(name), encode(value))).collect();
    pairs.sort_unstable();
    for (place, (name, value)) in pairs.iter().enumerate() {
        push(text, [if place == 0 { "" } else { "&" }, name, "=", value]);
    }
}

/// A header's values, joined by commas, with each run of spaces made one.
fn push_header(text: &mut Vec<u8>, parts: &Parts, name: &str) {
    if name == "host" {
        return push(text, [claim::host(parts)]);
    }
    for (place, value) in parts.headers.get_all(name).iter().enumerate() {
        text.extend((place > 0).then_some(b','));
        let words = value.as_bytes().split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        for (place, word) in words.enumerate() {
            text.extend((place > 0).then_some(b' '));
            text.extend_from_slice(word);
        }
    }
}
