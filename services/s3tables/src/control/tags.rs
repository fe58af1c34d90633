//! Tags on buckets, tables and Storage Lens configurations.

use growler_protocol::{Call, Facts, Result};

use super::storage_lens::LensAddress;
use crate::S3Tables;
use crate::address::ResourceAddress;
use crate::api::{
    ListTagsForResourceRequest, ListTagsForResourceResponse, TagResourceRequest, TagResourceResponse,
    UntagResourceRequest, UntagResourceResponse,
};
use crate::errors::bad_request;
use crate::records::{Table, Tags};

const MOST_TAGS: usize = 50;
const INVALID: &str = "The provided tags are invalid.";

impl S3Tables {
    pub(crate) async fn tag_resource(&self, call: &Call, input: TagResourceRequest) -> Result<TagResourceResponse> {
        let add = |tags: &mut Tags| {
            tags.extend(input.tags.clone());
            check(tags)
        };
        self.change_tags(call, &input.resource_arn, |facts| _ = facts.request_tags(&input.tags), add).await?;
        Ok(TagResourceResponse {})
    }

    pub(crate) async fn untag_resource(
        &self,
        call: &Call,
        input: UntagResourceRequest,
    ) -> Result<UntagResourceResponse> {
        let remove = |tags: &mut Tags| {
            tags.retain(|key, _| !input.tag_keys.contains(key));
            input.tag_keys.iter().try_for_each(|key| check_unreserved(key))
        };
        self.change_tags(
            call,
            &input.resource_arn,
            |facts| _ = facts.key_values("aws:TagKeys", &input.tag_keys),
            remove,
        )
        .await?;
        Ok(UntagResourceResponse {})
    }

    pub(crate) async fn list_tags_for_resource(
        &self,
        call: &Call,
        input: ListTagsForResourceRequest,
    ) -> Result<ListTagsForResourceResponse> {
        if let Some(address) = LensAddress::parse(call, &input.resource_arn)? {
            return Ok(ListTagsForResourceResponse {
                tags: Some(address.open(&self.store.read(), |_| {})?.tags.clone()),
            });
        }
        let tags = match ResourceAddress::parse(call, &input.resource_arn)? {
            ResourceAddress::Bucket(address) => self.read_bucket(call, &address.arn, |bucket| Ok(bucket.tags.clone())),
            ResourceAddress::Table(address) => self.read_table(&address, |table| Ok(table.tags.clone())),
        };
        Ok(ListTagsForResourceResponse { tags: Some(tags?) })
    }

    async fn change_tags(
        &self,
        call: &Call,
        arn: &str,
        keys: impl Fn(&mut Facts),
        change: impl FnOnce(&mut Tags) -> Result<()>,
    ) -> Result<()> {
        if let Some(address) = LensAddress::parse(call, arn)? {
            return self.store.write(|transaction| address.change_tags(transaction, keys, change)).await;
        }
        match ResourceAddress::parse(call, arn)? {
            ResourceAddress::Bucket(address) => {
                self.change_bucket_with(&address, keys, |bucket| change(&mut bucket.tags)).await
            }
            ResourceAddress::Table(address) => {
                let change = |table: &mut Table| {
                    table.touch(call.now());
                    change(&mut table.tags)
                };
                self.change_table_with(&address, keys, change).await
            }
        }
    }
}

/// Checks all the tags that a resource would have. The model has checked their lengths.
pub(super) fn check(tags: &Tags) -> Result<()> {
    if tags.len() > MOST_TAGS {
        return Err(bad_request(format!("{INVALID} Number of user tags must not exceed {MOST_TAGS}")));
    }
    let is_allowed = |letter: char| letter.is_alphanumeric() || " _.:/=+@-".contains(letter);
    tags.iter().try_for_each(|(key, value)| {
        check_unreserved(key)?;
        key.chars().chain(value.chars()).all(is_allowed).then_some(()).ok_or_else(|| bad_request(INVALID))
    })
}

fn check_unreserved(key: &str) -> Result<()> {
    if key.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("aws:")) {
        return Err(bad_request("Tags beginning with 'aws:' are reserved for system use."));
    }
    Ok(())
}
