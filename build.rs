//! Picks the kernel back ends from the target.

#[path = "src/int8/plan/cores.rs"]
mod cores;

use std::env;

use cores::Core;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(armv6m, armv7m, dsp, optional_dsp, fpu)");
    // Lets the command line embed this crate's source, to build firmware anywhere.
    println!("cargo::metadata=root={}", env!("CARGO_MANIFEST_DIR"));

    let target = env::var("TARGET").expect("cargo sets TARGET");
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let cfgs: &[&str] = match Core::for_target(&target, &flags) {
        None => &[],
        Some(Core::Armv6m) => &["armv6m"],
        Some(Core::Armv7m) => &["armv6m", "armv7m"],
        Some(Core::Dsp) if target.starts_with("thumbv7em") => &["armv6m", "armv7m", "dsp"],
        Some(Core::Dsp) => &["armv6m", "armv7m", "dsp", "optional_dsp"],
    };
    for cfg in cfgs {
        println!("cargo::rustc-cfg={cfg}");
    }
    if target.starts_with("thumb") && target.ends_with("eabihf") {
        println!("cargo::rustc-cfg=fpu");
    }
}
