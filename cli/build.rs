//! Links the command at a fixed address on Linux.
//!
//! Hooks and scripts start it for every step. Relocating it writes to 140 pages of tables, mostly
//! for TLS and S3, which is a quarter of a small `verify`. Libraries, heap and stack are still randomised.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").unwrap_or_default();
    let features = std::env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    if target.ends_with("-linux-gnu") && !features.contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
