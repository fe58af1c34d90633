//! Lays out a Linux release binary so that an idle server has little of it in memory.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=start_up.ld");
    let is = |name: &str, value: &str| var(name).is_ok_and(|found| found == value);
    // Not every linker reads scripts, so one that the user has chosen is left alone.
    let has_own_linker =
        var("RUSTC_LINKER").is_ok() || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    if is("PROFILE", "release") && is("CARGO_CFG_TARGET_OS", "linux") && !has_own_linker {
        let folder = var("CARGO_MANIFEST_DIR").expect("cargo sets it for a build script");
        println!("cargo::rustc-link-arg-bins=-T{folder}/start_up.ld");
        // A position-independent binary rewrites over a megabyte of pointers at every start.
        if is("CARGO_CFG_TARGET_ENV", "gnu")
            && !var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|all| all.contains("crt-static"))
        {
            println!("cargo::rustc-link-arg-bins=-no-pie");
        }
    }
}
