use thumbnet_build::Model;
use thumbnet_build::compile::Options;

fn main() -> thumbnet_build::Result<()> {
    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rustc-link-arg=-Tlink.x");
    let model = Model::open("../../models/cnn-int8.safetensors")?;
    model.emit_with("digits", Options::new().slice(20_000))
}
