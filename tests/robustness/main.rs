//! The promises of docs/reliability.md.

mod archives;
mod counters;
mod crashes;
#[cfg(target_os = "linux")]
mod disk_faults;
mod limits;
