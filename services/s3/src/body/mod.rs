//! Request bodies: unframed, hashed, checked against what the client said of them, and stored.

pub mod checksum;
mod chunked;
mod claims;
mod payload;

use std::pin::pin;

use bytes::Bytes;
use futures_util::TryStreamExt;
use growler_protocol::{Body, Call};
use growler_storage::{BlobWriter, Store};
use md5::{Digest, Md5};

use crate::error::{Code, Result};
use crate::headers;
use crate::records::{Content, Data};
use checksum::{Algorithm, Checksum, Hasher};
pub use claims::Claims;
pub use payload::{Payload, too_large};

/// In bytes. It holds 1,000 long keys to delete, or 10,000 parts with their checksums.
pub const LARGEST_DOCUMENT: usize = 8 << 20;
/// Other requests get a turn after this much hashing.
const TURN: usize = 256 << 10;
/// The operations that AWS refuses without `Content-MD5` or a checksum.
const NEED_A_DIGEST: [&str; 4] =
    ["DeleteObjects", "PutBucketCors", "PutBucketLifecycleConfiguration", "PutBucketReplication"];

/// What every object and part is hashed with: MD5 for its ETag, and one checksum.
struct Digests {
    md5: Md5,
    checksum: Hasher,
    since_turn: usize,
}

impl Digests {
    fn new(algorithm: Algorithm) -> Self {
        Self { md5: Md5::new(), checksum: algorithm.hasher(), since_turn: 0 }
    }

    async fn update(&mut self, data: &[u8]) {
        for piece in data.chunks(TURN) {
            self.md5.update(piece);
            self.checksum.update(piece);
            self.since_turn += piece.len();
            if self.since_turn >= TURN {
                self.since_turn = 0;
                tokio::task::yield_now().await;
            }
        }
    }

    fn finish(self) -> (String, Checksum) {
        (etag(&self.md5.finalize()), self.checksum.finish())
    }

    fn describe(self, content: Content) -> Data {
        let (etag, checksum) = self.finish();
        Data { content, etag, checksum, assembly: None }
    }
}

pub fn etag(md5: &[u8]) -> String {
    let mut text = vec![b'"'; md5.len() * 2 + 2];
    hex::encode_to_slice(md5, &mut text[1..=md5.len() * 2]).expect("two digits for each byte");
    String::from_utf8(text).expect("hex digits are ASCII")
}

/// Stores and hashes bytes as they come.
pub struct DataWriter {
    blob: BlobWriter,
    digests: Digests,
}

impl DataWriter {
    pub fn new(store: &Store, expected_len: Option<u64>, algorithm: Algorithm) -> Self {
        Self { blob: store.blob_writer(expected_len), digests: Digests::new(algorithm) }
    }

    pub async fn write(&mut self, piece: &[u8]) -> Result<()> {
        self.digests.update(piece).await;
        Ok(self.blob.write(piece).await?)
    }

    pub async fn finish(self) -> Result<Data> {
        Ok(self.digests.describe(self.blob.finish().await?.into()))
    }
}

/// Stores the body of an upload, with a checksum by `algorithm`. Also returns the client's own, if it gave one.
pub async fn receive(
    store: &Store,
    mut payload: Payload,
    claims: Claims,
    algorithm: Algorithm,
) -> Result<(Data, Option<Checksum>)> {
    let mut writer = DataWriter::new(store, payload.len(), algorithm);
    let mut other = claims.algorithm().filter(|claimed| *claimed != algorithm).map(Algorithm::hasher);
    while let Some(piece) = payload.next().await? {
        writer.write(&piece).await?;
        if let Some(other) = &mut other {
            other.update(&piece);
        }
    }
    let (trailers, data) = (payload.finish()?, writer.finish().await?);
    let claimed = claims.verify(&trailers, &data.etag, &other.map_or_else(|| data.checksum.clone(), Hasher::finish))?;
    Ok((data, claimed))
}

/// Stores and hashes bytes that are at hand.
pub async fn store_whole(store: &Store, content: Bytes) -> Result<Data> {
    let mut digests = Digests::new(Algorithm::DEFAULT);
    digests.update(&content).await;
    Ok(digests.describe(store.put_blob(content).await?.into()))
}

/// Hashes bytes that are already stored.
pub async fn describe(content: Content, algorithm: Algorithm) -> Result<Data> {
    let mut digests = Digests::new(algorithm);
    let mut pieces = pin!(content.stream(0..content.size()));
    while let Some(piece) = pieces.try_next().await? {
        digests.update(&piece).await;
    }
    Ok(digests.describe(content))
}

/// Reads and verifies the body of an operation that takes a document.
pub async fn read_document(call: &Call, body: Body) -> Result<Bytes> {
    let (headers, operation) = (headers::of(call), call.operation());
    // The checksum headers of these are about the object.
    let about_object = matches!(operation, "CompleteMultipartUpload" | "CopyObject" | "CreateMultipartUpload");
    let claims = if about_object { Claims::md5_of(&headers)? } else { Claims::of(&headers)? };
    if claims.is_empty() && NEED_A_DIGEST.contains(&operation) {
        return Err(Code::InvalidRequest.because("Missing required header for this request: Content-MD5"));
    }
    let mut payload = Payload::new(call, body, LARGEST_DOCUMENT as u64, |_, _| Code::MaxMessageLengthExceeded.into())?;
    let mut document = Vec::new();
    while let Some(piece) = payload.next().await? {
        document.extend_from_slice(&piece);
    }
    verify(claims, &payload.finish()?, &document).await?;
    Ok(document.into())
}

/// Checks `body` against the call's `Content-MD5` and `x-amz-checksum-*` headers. Returns whether it has any.
pub async fn verify_checksum(call: &Call, body: &[u8]) -> Result<bool> {
    verify(Claims::of(&headers::of(call))?, &[], body).await
}

async fn verify(claims: Claims, trailers: &[(String, String)], body: &[u8]) -> Result<bool> {
    if claims.is_empty() {
        return Ok(false);
    }
    let mut digests = Digests::new(claims.algorithm().unwrap_or(Algorithm::DEFAULT));
    digests.update(body).await;
    let (etag, checksum) = digests.finish();
    claims.verify(trailers, &etag, &checksum).map(|_| true)
}
