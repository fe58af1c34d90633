//! Tests of whole jobs, on tables held in memory.

pub(crate) mod fixture;
mod histories;
mod jobs;
mod writer;
