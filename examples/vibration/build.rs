use thumbnet_build::signal::{Channel, Front, Sensor, Summary};

fn main() -> thumbnet_build::Result<()> {
    let board = concat!(env!("CARGO_MANIFEST_DIR"), "/../../boards/microbit-v1");
    println!("cargo::rerun-if-changed={board}/memory.x");
    println!("cargo::rustc-link-search={board}");
    println!("cargo::rustc-link-arg=--nmagic");
    println!("cargo::rustc-link-arg=-Tlink.x");

    // The accelerometer gives 2,048 counts for each g.
    let axis = |name: &str| Channel { name: name.into(), step: 1.0 / 2048.0, offset: 0.0 };
    let channels = ["x", "y", "z"].map(axis).into();
    let summary = Some(Summary { frame: 200, hop: 200, bands: 8 });
    Front::Sensor(Sensor { rate: None, channels, summary }).emit("motion")
}
