//! Amazon Resource Names.

use std::fmt;

/// `arn:partition:service:region:account:resource`, with its parts as written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arn<'a> {
    pub partition: &'a str,
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    /// The region and account may be empty; the other parts may not.
    pub fn parse(text: &'a str) -> Option<Self> {
        // An array, since the search for a lone character has a set-up that costs more than these short parts do.
        let mut parts = text.strip_prefix("arn:")?.splitn(5, [':']);
        let arn = Self {
            partition: parts.next()?,
            service: parts.next()?,
            region: parts.next()?,
            account: parts.next()?,
            resource: parts.next()?,
        };
        (!arn.partition.is_empty() && !arn.service.is_empty() && !arn.resource.is_empty()).then_some(arn)
    }

    /// The ARN of a regional resource, in its region's partition.
    pub fn regional(service: &'a str, region: &'a str, account: &'a str, resource: &'a str) -> Self {
        Self { partition: partition_of(region), service, region, account, resource }
    }
}

impl fmt::Display for Arn<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { partition, service, region, account, resource } = *self;
        out.write_str(&["arn", partition, service, region, account, resource].join(":"))
    }
}

pub fn partition_of(region: &str) -> &'static str {
    const PARTITIONS: [(&str, &str); 7] = [
        ("cn-", "aws-cn"),
        ("us-gov-", "aws-us-gov"),
        ("us-iso-", "aws-iso"),
        ("us-isob-", "aws-iso-b"),
        ("eu-isoe-", "aws-iso-e"),
        ("us-isof-", "aws-iso-f"),
        ("eusc-", "aws-eusc"),
    ];
    PARTITIONS.iter().find(|(prefix, _)| region.starts_with(prefix)).map_or("aws", |(_, partition)| partition)
}

pub fn is_account_id(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}
