//! Emits a model as a firmware's `build.rs` would.

mod sample_model;

fn main() -> thumbnet_build::Result<()> {
    println!("cargo::rerun-if-changed=sample_model.rs");
    sample_model::model(sample_model::HOSTILE).emit("sample")
}
