//! The promises of docs/reliability.md.

mod archives;
mod limits;
