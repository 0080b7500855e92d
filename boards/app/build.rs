//! Compiles the model, and gives what RAM is left to learning.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `THUMBNET_MODEL` | The model file. The default is `models/cnn-int8.safetensors`. |
//! | `THUMBNET_LEARN` | `auto`, `off`, `integer` or `float`. |
//! | `THUMBNET_FLASH_KB`, `THUMBNET_RAM_KB` | The board's memory for firmware, which its `.cargo/config.toml` sets. |

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use thumbnet_build::compile::{Backend, Options, Program};
use thumbnet_build::network::Sequential;
use thumbnet_build::{Model, Task};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// For the stack, with the protocol's buffers on it, and the application's small statics.
const RESERVED: usize = 3584;
/// For the application, its drivers and its samples.
const RESERVED_FLASH: usize = 28 << 10;
const MAX_SPARE_CLASSES: usize = 6;
const MAX_REPLAY: usize = 1024;

/// What was emitted.
struct Plan {
    module: &'static str,
    architecture: u32,
    /// A `Learning`, as Rust.
    learning: String,
    replay: usize,
}

fn main() {
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name)
}

/// The bytes that a variable gives in kilobytes.
fn memory(name: &str) -> Result<Option<usize>> {
    let kilobytes = variable(name).map(|text| text.to_string_lossy().parse::<usize>());
    Ok(kilobytes.transpose()?.map(|kilobytes| kilobytes * 1024))
}

fn write(name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join(name), contents)?)
}

fn build() -> Result<()> {
    println!("cargo::rerun-if-changed=digits.bin");
    println!("cargo::rustc-check-cfg=cfg(integer_head, stateful)");
    println!(r#"cargo::rustc-check-cfg=cfg(learning, values("nothing", "head", "network"))"#);
    let path = variable("THUMBNET_MODEL").unwrap_or("../../models/cnn-int8.safetensors".into());
    let model = Model::open(path)?;
    let ram = memory("THUMBNET_RAM_KB")?.ok_or("build in a board's folder, such as boards/pico")?;
    let flash = memory("THUMBNET_FLASH_KB")?.unwrap_or(usize::MAX);
    let options = Options::new().features().flash(flash.saturating_sub(RESERVED_FLASH));

    let is_real = model.graph.is_real();
    let has_fpu = env::var("TARGET")?.ends_with("eabihf");
    let plan = match &*variable("THUMBNET_LEARN").unwrap_or("auto".into()).to_string_lossy() {
        "auto" => head(&model, ram, options, !has_fpu)
            .or_else(|_| network(&model, ram))
            .or_else(|_| frozen(&model, ram, options))?,
        "off" => frozen(&model, ram, options)?,
        "integer" => head(&model, ram, options, true)?,
        "float" if is_real => network(&model, ram)?,
        "float" => head(&model, ram, options, false)?,
        other => Err(format!("THUMBNET_LEARN is {other}, not auto, off, integer or float"))?,
    };

    let Plan { module, architecture, learning, replay } = plan;
    println!(r#"cargo::rustc-cfg=learning="{module}""#);
    let (fingerprint, samples) = (model.fingerprint(), samples(&model)?);
    write(
        "firmware.rs",
        format!(
            "const FIRMWARE: Firmware = Firmware {{ architecture: {architecture}, \
             model: {fingerprint}, learning: Learning::{learning}, replay: {replay} }};\n\
             const SAMPLES: &[(usize, &[u8])] = &[{samples}];\n"
        ),
    )?;

    // The linker has the last word on whether the stack has its room.
    let stack = RESERVED - 256;
    let check =
        format!("ASSERT(_stack_start - __sheap >= {stack}, \"no RAM is left for the stack\");");
    write("app.x", format!("INCLUDE defmt.x\n{check}\n"))?;
    println!("cargo::rustc-link-search={}", env::var("OUT_DIR")?);
    println!("cargo::metadata=script=app.x");
    Ok(())
}

/// The RAM that is left after `needed` bytes.
fn room(ram: usize, needed: usize, purpose: &str) -> Result<usize> {
    let needed = needed + RESERVED;
    ram.checked_sub(needed).ok_or_else(|| {
        let over = needed - ram;
        format!("{purpose} needs {needed} bytes of RAM, {over} more than the board has").into()
    })
}

fn compile(model: &Model, options: Options) -> Result<Program> {
    let backend = Backend::for_target(&env::var("TARGET")?, &env::var("CARGO_ENCODED_RUSTFLAGS")?);
    Ok(model.compile(backend, options)?)
}

fn ram_bytes(model: &Model, options: Options) -> Result<usize> {
    compile(model, options).map(|program| program.arena_bytes() + program.state_bytes())
}

fn frozen(model: &Model, ram: usize, options: Options) -> Result<Plan> {
    // Both `RESERVED` and the compiler's limit count the model's stack.
    let stack = compile(model, options)?.stack_bytes();
    let options = options.ram(room(ram, 0, "the application")? + stack);
    model.emit_with("whole", options)?;
    if !model.graph.states.is_empty() {
        println!("cargo::rustc-cfg=stateful");
    }
    let architecture = model.fingerprint();
    Ok(Plan { module: "nothing", architecture, learning: "Nothing".into(), replay: 0 })
}

fn head(model: &Model, ram: usize, options: Options, integer: bool) -> Result<Plan> {
    let split = model.split()?;
    let layer = split.last_layer();
    let (classes, example) = (layer.classes(), layer.features.next_multiple_of(2) + 2);
    let unlimited = Options::new().flash(usize::MAX);
    // An example passes through the stack on its way to the replay buffer.
    let others = ram_bytes(&split.last, unlimited)? + 2 * example + 4 * layer.storage(classes);
    let room_with =
        |options| room(ram, ram_bytes(&split.frozen, options)? + others, "a head on this model");
    let left = room_with(options)?;

    let class = 4 * (layer.storage(1) - layer.storage(0)) + 32;
    // A checkpoint opens only with as many spare classes, so they do not follow the limit on flash.
    let spare = (room_with(unlimited).unwrap_or(left) / class).div_ceil(4).min(left / class);
    let spare = if split.can_grow() { spare.min(MAX_SPARE_CLASSES) } else { 0 };
    let replay = ((left - spare * class) / example).min(MAX_REPLAY);
    split.emit_with("frozen", options)?;
    split.last.emit_with("last", unlimited)?;
    if integer {
        println!("cargo::rustc-cfg=integer_head");
    }
    let learning = format!("Head {{ integer: {integer}, classes: {classes}, spare: {spare} }}");
    Ok(Plan { module: "head", architecture: split.frozen.fingerprint(), learning, replay })
}

fn network(model: &Model, ram: usize) -> Result<Plan> {
    let network = Sequential::from_graph(&model.graph)?;
    let plan = network.plan();
    let ends = plan.input().values() + plan.output().values();
    room(ram, 4 * (plan.parameters() + plan.workspace() + ends), "training this network")?;
    write("network.rs", network.source("Net"))?;
    write(
        "parameters.bin",
        Vec::from_iter(network.parameters.iter().flat_map(|p| p.to_le_bytes())),
    )?;
    let architecture = model.architecture_fingerprint();
    Ok(Plan { module: "network", architecture, learning: "Network".into(), replay: 0 })
}

/// The built-in digits as labels and input bytes, if the model reads 16x16 digits.
///
/// `digits.bin` has a label and 256 grey levels for each. They are from MNIST, by Yann LeCun,
/// Corinna Cortes and Christopher Burges, under CC BY-SA 3.0.
fn samples(model: &Model) -> Result<String> {
    let digits = Task::Classify((0..10).map(|digit| digit.to_string()).collect());
    let runner = model.runner()?;
    if model.about.task != digits
        || !model.about.features.is_empty()
        || runner.input_values() != 256
        || model.graph.inputs.len() > 1
    {
        return Ok(String::new());
    }
    let sample = |record: &[u8]| {
        let pixels =
            Vec::from_iter(record[1..].iter().map(|&level| f32::from(level) / 127.5 - 1.0));
        Ok(format!("({}, &{:?}),", record[0], runner.encode(&pixels)?))
    };
    include_bytes!("digits.bin").chunks(257).map(sample).collect()
}
