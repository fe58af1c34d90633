//! Tags on buckets and objects.

use growler_protocol::Facts;

use crate::api;
use crate::error::{Code, Result, invalid_argument, require};
use crate::records::Tags;

const MOST_ON_OBJECT: usize = 10;
const MOST_ON_BUCKET: usize = 50;

pub fn for_object(pairs: impl IntoIterator<Item = (String, String)>) -> Result<Tags> {
    let tags = collect(pairs)?;
    require(tags.len() <= MOST_ON_OBJECT, Code::BadRequest, "Object tags cannot be greater than 10")?;
    Ok(tags)
}

pub fn for_bucket(pairs: impl IntoIterator<Item = (String, String)>) -> Result<Tags> {
    let tags = collect(pairs)?;
    require(tags.len() <= MOST_ON_BUCKET, Code::BadRequest, "Bucket tag count cannot be greater than 50")?;
    Ok(tags)
}

/// The tags of an `x-amz-tagging` header.
pub fn from_header(header: &str) -> Result<Tags> {
    let pairs: Vec<_> = form_urlencoded::parse(header.as_bytes()).into_owned().collect();
    if pairs.iter().any(|(key, _)| key.is_empty()) || pairs.iter().cloned().collect::<Tags>().len() < pairs.len() {
        let message = "The header 'x-amz-tagging' shall be encoded as UTF-8 then URLEncoded URL query \
                       parameters without tag name duplicates.";
        return Err(invalid_argument(message, "x-amz-tagging", header));
    }
    for_object(pairs)
}

pub fn pairs(tags: Vec<api::Tag>) -> impl Iterator<Item = (String, String)> {
    tags.into_iter().map(|tag| (tag.key, tag.value))
}

pub fn shown(tags: &Tags) -> Vec<api::Tag> {
    tags.iter().map(|(key, value)| api::Tag { key: key.clone(), value: value.clone() }).collect()
}

/// Adds the condition keys for the tags that a request puts on an object.
pub fn describe_requested(tags: &Tags, facts: &mut Facts) {
    facts.tags("s3:RequestObjectTag", tags).key_values("s3:RequestObjectTagKeys", tags.keys());
}

fn collect(pairs: impl IntoIterator<Item = (String, String)>) -> Result<Tags> {
    let mut tags = Tags::new();
    for (key, value) in pairs {
        let faults = [
            (key.starts_with("aws:"), "Your TagKey cannot be prefixed with aws:"),
            (key.is_empty() || !is_valid(&key, 128), "The TagKey you have provided is invalid"),
            (!is_valid(&value, 256), "The TagValue you have provided is invalid"),
            (tags.contains_key(&key), "Cannot provide multiple Tags with the same key"),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(applies, _)| *applies) {
            return Err(Code::InvalidTag.because(fault).with_field("TagKey", key));
        }
        tags.insert(key, value);
    }
    Ok(tags)
}

fn is_valid(text: &str, longest: usize) -> bool {
    let is_allowed = |letter: char| {
        letter.is_alphanumeric() || (letter.is_whitespace() && !letter.is_control()) || "_.:/=+-@".contains(letter)
    };
    text.encode_utf16().count() <= longest && text.chars().all(is_allowed)
}
