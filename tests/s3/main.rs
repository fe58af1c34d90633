//! S3, through the wire.

mod buckets;
mod durability;
mod forms;
mod lifecycle;
mod listing;
mod multipart;
mod objects;
mod routing;
mod settings;
mod support;
mod uploads;
mod versions;
