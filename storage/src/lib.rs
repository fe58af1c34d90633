//! Typed tables and blobs for growler, in memory or on disk.
