//! The worked examples of the S3 API reference, whose key pair is a published dummy.

use proptest::prelude::*;

use super::claim::Claim;
use super::key::sha256;
use super::legacy::LegacyClaim;
use super::{AuthError, ChunkVerifier, canonical};
use crate::Call;

const SECRET: &str = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY";
const CREDENTIAL: &str = "AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request";

fn get(uri: &str, headers: &[(&str, &str)]) -> Call {
    let request = headers.iter().fold(http::Request::get(uri), |request, (name, value)| request.header(*name, *value));
    crate::tests::call(request).unwrap()
}

fn signed(uri: &str, range: &str, signature: &str) -> Call {
    let names = "host;range;x-amz-content-sha256;x-amz-date";
    let authorization = format!("AWS4-HMAC-SHA256 Credential={CREDENTIAL},SignedHeaders={names},Signature={signature}");
    get(
        uri,
        &[
            ("host", "examplebucket.s3.amazonaws.com"),
            ("range", range),
            ("x-amz-content-sha256", &sha256(b"")),
            ("x-amz-date", "20130524T000000Z"),
            ("authorization", &authorization),
        ],
    )
}

#[test]
fn a_header_signature_covers_path_headers_and_secret() {
    let verify = |uri, range, secret| {
        let call = signed(uri, range, "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
        Claim::of(&call, false).unwrap().verify(&call, &sha256(b""), secret).is_ok()
    };
    assert!(verify("/test.txt", "bytes=0-9", SECRET));
    assert!(!verify("/test.txt?acl", "bytes=0-9", SECRET));
    assert!(!verify("/./test.txt", "bytes=0-9", SECRET));
    assert!(!verify("/test.txt", "bytes=0-99", SECRET));
    assert!(!verify("/test.txt", "bytes=0-9", "other"));
}

#[test]
fn a_presigned_url_is_verified_and_has_an_expiry() {
    let uri = format!(
        "https://examplebucket.s3.amazonaws.com/test.txt?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential={CREDENTIAL}\
         &X-Amz-Date=20130524T000000Z&X-Amz-Expires=86400&X-Amz-SignedHeaders=host\
         &X-Amz-Signature=aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404"
    );
    let call = get(&uri, &[]);
    let claim = Claim::of(&call, true).unwrap();
    assert_eq!(claim.verify(&call, "UNSIGNED-PAYLOAD", SECRET), Ok(()));
    assert_eq!(claim.expiry().unwrap().to_rfc3339(), "2013-05-25T00:00:00+00:00");
    assert_eq!(claim.check_skew("2013-05-23T00:00:00Z".parse().unwrap()), Err(AuthError::NotYetValid));
    let too_long = get(&uri.replace("86400", "604801"), &[]);
    assert!(matches!(Claim::of(&too_long, true), Err(AuthError::MalformedQuery(_))));
}

#[test]
fn chunks_and_trailers_form_a_chain() {
    let seed = signed("/", "", "106e2a8a18243abcf37539882f36619c00e2dfc72633413f02d3b74544bfeb8e");
    let mut chain = ChunkVerifier::new(&Claim::of(&seed, false).unwrap(), SECRET);
    for (length, signature) in [
        (65536, "b474d8862b1487a5145d686f57f013e54db672cee1c953b3010fb58501ef5aa2"),
        (1024, "1c1344b170168f8e65b41376b44b20fe354e373826ccbbe2c1d40a8cae51e5c7"),
        (0, "2ca2aba2005185cf7159c6277faf83795951dd77a3a99e6e65d5c9f85863f992"),
    ] {
        chain.update(b"b");
        assert_eq!(chain.end_chunk(signature).unwrap_err().code(), "SignatureDoesNotMatch");
        chain.update(&vec![b'a'; length]);
        chain.end_chunk(signature).unwrap();
    }
    let signature = "d81f82fc3505edab99d459891051a732e8730629a2e4a59689829ca17fe2e435";
    assert!(chain.end_trailers(&[("x-amz-checksum-crc32c", "AAAAAA==")], signature).is_err());
    chain.end_trailers(&[("x-amz-checksum-crc32c", "sOO8/Q==")], signature).unwrap();
}

#[test]
fn version_2_signs_a_hosted_bucket_as_part_of_the_path() {
    let headers = [
        ("host", "johnsmith.s3.amazonaws.com"),
        ("date", "Tue, 27 Mar 2007 19:36:42 +0000"),
        ("authorization", "AWS AKIAIOSFODNN7EXAMPLE:bWq2s1WEIj+Ydj0vQ697zp+IXMU="),
    ];
    let verify = |uri| LegacyClaim::of(&get(uri, &headers), false).unwrap().verify(&get(uri, &headers), SECRET).is_ok();
    assert!(verify("/photos/puppy.jpg"));
    assert!(!verify("/photos/puppy.jpg?acl"));
}

#[test]
fn services_other_than_s3_encode_the_path_as_sent_once_more() {
    let paths = |path, service| canonical::paths(path, service).collect::<Vec<_>>();
    assert_eq!(paths("/v1/arn:aws:bucket%2Fa", "s3tables"), ["/v1/arn%3Aaws%3Abucket%252Fa"]);
    assert_eq!(paths("/a//./b/../c/", "s3tables")[0], "/a/c/");
    assert_eq!(paths("/a//b%20c", "s3"), ["/a//b%20c"]);
}

proptest! {
    #[test]
    fn a_damaged_authorization_is_never_accepted(at in 28..180_usize, noise in "[a-z0-9/;=]{1,4}") {
        let genuine = signed("/test.txt", "bytes=0-9", "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
        let (mut head, mut header) = (genuine.head().clone(), genuine.header("authorization").unwrap().to_owned());
        header.insert_str(at, &noise);
        head.headers.insert("authorization", header.parse().unwrap());
        let call = Call::new(genuine.world().clone(), head, None);
        if let Ok(claim) = Claim::of(&call, false) {
            let is_same_key = claim.credential.access_key == "AKIAIOSFODNN7EXAMPLE";
            prop_assert!(!is_same_key || claim.verify(&call, &sha256(b""), SECRET).is_err());
        }
    }
}
