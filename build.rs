//! Picks the kernel back ends from the target.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(armv6m, armv7m, dsp, optional_dsp, fpu)");
    // Lets the command line embed this crate's source, to build firmware anywhere.
    println!("cargo::metadata=root={}", env!("CARGO_MANIFEST_DIR"));

    // `cfg(target_feature = "dsp")` is always false on stable, so the target's name decides.
    let target = env::var("TARGET").expect("cargo sets TARGET");
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let dsp_cpu = ["cortex-m33", "cortex-m35p", "cortex-m55", "cortex-m85"]
        .iter()
        .any(|cpu| flags.contains(&format!("target-cpu={cpu}")));
    let cfgs: &[&str] = match target.split('-').next() {
        Some("thumbv6m" | "thumbv8m.base") => &["armv6m"],
        Some("thumbv7em") => &["armv6m", "armv7m", "dsp"],
        Some("thumbv8m.main") if dsp_cpu => &["armv6m", "armv7m", "dsp", "optional_dsp"],
        Some("thumbv7m" | "thumbv8m.main") => &["armv6m", "armv7m"],
        _ => &[],
    };
    for cfg in cfgs {
        println!("cargo::rustc-cfg={cfg}");
    }
    if target.starts_with("thumb") && target.ends_with("eabihf") {
        println!("cargo::rustc-cfg=fpu");
    }
}
