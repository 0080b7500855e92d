//! Gives the linker its scripts.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    // Without this, segments are padded to pages that overlap the boot block.
    println!("cargo::rustc-link-arg=--nmagic");
    println!("cargo::rustc-link-arg=-Tlink.x");
    if let Ok(script) = env::var("DEP_THUMBNET_APP_SCRIPT") {
        println!("cargo::rustc-link-arg=-T{script}");
    }
}
