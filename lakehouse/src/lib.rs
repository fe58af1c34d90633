//! Apache Iceberg for growler: metadata, commits and table maintenance.
