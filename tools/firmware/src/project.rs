//! A firmware project for a board, which builds without this library or a registry's copy of it.

use std::fs;
use std::path::Path;

use thumbnet_build::compile::{Goal, Options, Program};
use thumbnet_build::{Format, ImportOptions, Model};
use toml_edit::{Array, DocumentMut, Item, Table, value};

use crate::error::At;
use crate::measure::random_input;
use crate::workshop::{self, SOURCES, source};
use crate::{Board, Cpu, Error, Files, OptLevel, Result, Runner, Subject};

const VENDOR: &str = "vendor/thumbnet";

const DEPENDENCIES: &str = r#"
[dependencies]
bytemuck = "1"
portable-atomic = { version = "1", features = ["critical-section"] }
static_cell = "2"
thumbnet = { path = "vendor/thumbnet" }
thumbnet-board = { path = "vendor/thumbnet/boards/support" }
thumbnet-link = { path = "vendor/thumbnet/tools/link" }

[workspace]
exclude = ["vendor"]

# Unoptimised code does not fit the smaller boards.
[profile.dev]
opt-level = "s"
"#;

const BUILD_DEPENDENCIES: &str = r#"
[build-dependencies]
thumbnet-build = { path = "vendor/thumbnet/tools/compiler" }
"#;

/// Bytes of each memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// Code and constants.
    pub flash_bytes: usize,
    /// Statics and stack.
    pub ram_bytes: usize,
}

/// A project that has not been written yet.
#[derive(Debug)]
pub struct Project {
    files: Files,
    footprint: Footprint,
}

impl Project {
    /// What is allowed for start-up, the board's drivers and the project's `main`.
    pub const OVERHEAD: Footprint = Footprint { flash_bytes: 12 << 10, ram_bytes: 512 };
    /// What is allowed for the model's stack, where there is no QEMU to measure it.
    const UNMEASURED_STACK: usize = 2048;

    /// A project with the board's drivers and thumbnet, and no model.
    pub fn bare(board: &Board) -> Self {
        let vendored = SOURCES.iter().filter(|(path, _)| {
            !path.starts_with("boards/") || path.starts_with("boards/support/")
        });
        let mut files: Files =
            vendored.map(|(path, bytes)| (format!("{VENDOR}/{path}"), bytes.to_vec())).collect();
        let folder = format!("boards/{}/", board.name);
        files.extend(SOURCES.iter().filter_map(|(path, bytes)| {
            Some((path.strip_prefix(&folder)?.to_string(), bytes.to_vec()))
        }));

        let texts = [
            ("Cargo.toml", manifest(board)),
            ("Cargo.lock", embedded("boards/Cargo.lock").into()),
            (".cargo/config.toml", config(board)),
            (".gitignore", "/target\n".into()),
            ("README.md", readme(board)),
            ("build.rs", embedded("boards/link.rs").into()),
            ("src/main.rs", include_str!("../template/bare.rs").into()),
        ];
        files.extend(texts.map(|(name, text)| (name.into(), text.into())));
        Self { files, footprint: Self::OVERHEAD }
    }

    /// A project that runs the model in this file as fast as the board's memory allows, or an error
    /// that says by how much it does not fit.
    pub fn new(board: &Board, model_path: &Path, options: Options) -> Result<Self> {
        Self::imported(board, model_path, &ImportOptions::new(), options)
    }

    /// [`new`](Self::new), for a model that needs import options.
    pub fn imported(
        board: &Board,
        model_path: &Path,
        import: &ImportOptions,
        options: Options,
    ) -> Result<Self> {
        let model = Model::open_with(model_path, import)?;
        let cpu = Cpu::ALL.into_iter().find(|cpu| cpu.target() == board.target);
        let cpu = cpu.ok_or_else(|| Error::Refused(format!("no core runs {}", board.target)))?;
        let within = |asked: Option<usize>, has: usize| asked.unwrap_or(has).min(has);
        let options = options
            .ram(within(options.ram, board.ram_bytes.saturating_sub(Self::OVERHEAD.ram_bytes)))
            .flash(within(
                options.flash,
                board.flash_bytes.saturating_sub(Self::OVERHEAD.flash_bytes),
            ));
        let program = model.compile(cpu.backend(), options).map_err(|error| {
            Error::Refused(format!(
                "{}, with the rest of the firmware on {}: {error}",
                model_path.display(),
                board.name
            ))
        })?;
        let footprint = footprint(cpu, &model, &program)?;
        check_fit(board, footprint, model_path)?;

        let mut files = Self::bare(board).files;
        let (model_name, model_bytes) = one_file(model_path, &model)?;
        let texts = [
            ("Cargo.toml", manifest(board) + BUILD_DEPENDENCIES),
            ("build.rs", build_script(&model_name, options)),
            ("link.rs", embedded("boards/link.rs").replace("fn main", "pub fn main")),
            ("src/main.rs", main_with(&program)),
        ];
        files.extend(texts.map(|(name, text)| (name.into(), text.into())));
        files.insert("src/print.rs".into(), include_bytes!("../template/print.rs").into());
        files.insert(model_name, model_bytes);
        Ok(Self { files, footprint })
    }

    /// What the model needs, with [`Self::OVERHEAD`].
    pub fn footprint(&self) -> Footprint {
        self.footprint
    }

    /// Writes the project into a folder that is new or empty.
    pub fn write(&self, folder: &Path) -> Result<()> {
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::Refused(format!("{} is not empty", folder.display())));
        }
        self.files.iter().try_for_each(|(name, bytes)| workshop::write(&folder.join(name), bytes))
    }
}

/// The template, which also keeps a state if the model has one.
fn main_with(program: &Program) -> String {
    if let Some(listening) = program.listening() {
        let answer = "print(&mut board.serial, listener.stream().output()).ok();";
        let event = "if let Some(event) = listener.decide() {
                write!(board.serial, \"event {}, \", event.class).ok();
                print(&mut board.serial, listener.stream().output()).ok();
            }";
        let template = include_str!("../template/with_listener.rs");
        return template.replace("REPORT", if listening.has_events() { event } else { answer });
    }
    if program.stream().is_some() {
        let value = program.inputs()[0].element.rust_type();
        return include_str!("../template/with_stream.rs").replace("VALUE", value);
    }
    let template = include_str!("../template/with_model.rs");
    if program.state_bytes() == 0 {
        return template.into();
    }
    let with_state = |line: &str| match line.contains("ARENA") {
        true => {
            let twin =
                line.replace("ARENA", "STATE").replace("Arena", "State").replace("arena", "state");
            format!("{line}\n{twin}\n")
        }
        false => line.replace("run(arena)", "run(arena, state)") + "\n",
    };
    template.lines().map(with_state).collect()
}

fn footprint(cpu: Cpu, model: &Model, program: &Program) -> Result<Footprint> {
    let unmeasured_ram = program.arena_bytes() + program.state_bytes() + Project::UNMEASURED_STACK;
    let runner = Runner { cpu, opt_level: OptLevel::S };
    let subject = Subject::program("the model", program)?;
    let input = random_input(model, &subject, 1);
    let (flash, ram) = match runner.build(vec![subject]) {
        // Too large even for the emulated machine.
        Err(Error::Refused(_)) => (program.constant_bytes(), unmeasured_ram),
        Err(error) => return Err(error),
        Ok(firmware) if crate::require_qemu().is_err() => (firmware.flash_bytes(), unmeasured_ram),
        Ok(firmware) => {
            let outcomes = firmware.run(&[&input])?;
            (firmware.flash_bytes(), firmware.ram_bytes(&outcomes[0]))
        }
    };
    let Footprint { flash_bytes, ram_bytes } = Project::OVERHEAD;
    Ok(Footprint { flash_bytes: flash + flash_bytes, ram_bytes: ram + ram_bytes })
}

fn check_fit(board: &Board, needs: Footprint, model: &Path) -> Result<()> {
    let memories = [
        ("flash", needs.flash_bytes, board.flash_bytes),
        ("RAM", needs.ram_bytes, board.ram_bytes),
    ];
    let shortfalls: Vec<_> = (memories.iter().filter(|(_, needs, has)| needs > has))
        .map(|(memory, needs, has)| {
            format!(
                "{} bytes too much {memory} (it needs {needs}, and there are {has})",
                needs - has
            )
        })
        .collect();
    if shortfalls.is_empty() {
        return Ok(());
    }
    let (model, board, shortfalls) = (model.display(), &board.name, shortfalls.join(" and "));
    Err(Error::Refused(format!("{model} does not fit {board}: {shortfalls}")))
}

/// The model's file as it is or, if that alone does not give the model, a thumbnet file.
fn one_file(path: &Path, model: &Model) -> Result<(String, Vec<u8>)> {
    let bytes = fs::read(path).at(path)?;
    let formats =
        [("tflite", Format::Tflite), ("onnx", Format::Onnx), ("safetensors", Format::Safetensors)];
    let gives_model = |format| Model::from_bytes(&bytes, format).is_ok_and(|it| it == *model);
    match formats.into_iter().find(|&(_, format)| gives_model(format)) {
        Some((extension, _)) => Ok((format!("model.{extension}"), bytes)),
        None => Ok(("model.safetensors".into(), model.to_bytes()?)),
    }
}

fn embedded(path: &str) -> &'static str {
    source(path).expect("the boards' sources are embedded")
}

fn toml(text: &str) -> DocumentMut {
    text.parse().expect("the embedded manifests are TOML")
}

/// The board's own dependencies and the boards' profile, with thumbnet in place of the application.
fn manifest(board: &Board) -> String {
    let mut dependencies = toml(embedded(&format!("boards/{}/Cargo.toml", board.name)));
    let dependencies = dependencies["dependencies"].as_table_mut().expect("a board has a HAL");
    dependencies.retain(|name, _| !name.starts_with("thumbnet"));
    let mut profiles = toml(embedded("boards/Cargo.toml"));
    profiles.retain(|key, _| key == "profile");
    let package = "[package]\nname = \"firmware\"\nversion = \"0.1.0\"\nedition = \"2024\"\npublish = false\n";
    let rest = DEPENDENCIES.replace("[dependencies]\n", &format!("[dependencies]\n{dependencies}"));
    format!("{package}{rest}{profiles}")
}

fn config(board: &Board) -> String {
    let mut config = toml(embedded(&format!("boards/{}/.cargo/config.toml", board.name)));
    // Settings of the boards' own application.
    config.remove("env");
    if let Some(machine) = &board.qemu {
        let unused = "-serial null ".repeat(board.qemu_uart);
        let qemu =
            format!("qemu-system-arm -M {machine} -display none {unused}-serial stdio -kernel");
        let runner = format!("target.{}.runner='{qemu}'", board.target);
        config["alias"] = Item::Table(Table::new());
        config["alias"]["emulate"] =
            value(Array::from_iter(["run", "--release", "--config", &runner]));
    }
    config.to_string()
}

fn build_script(model: &str, options: Options) -> String {
    let Options { goal, hop, ram, flash, slice, features, .. } = options;
    let start = if goal == Goal::Speed {
        "new()".into()
    } else {
        format!("from(thumbnet_build::compile::Goal::{goal:?})")
    };
    let settings = [
        ("hop", hop),
        ("ram", ram),
        ("flash", flash),
        ("slice", slice.map(|cycles| cycles as usize)),
    ];
    let call = |(name, value): (&str, Option<usize>)| Some(format!(".{name}({})", value?));
    let calls: String = settings.into_iter().filter_map(call).collect();
    let calls = calls + if features { ".features()" } else { "" };
    format!(
        "mod link;

fn main() -> Result<(), Box<dyn std::error::Error>> {{
    link::main();
    // As your own firmware grows, lower these limits to leave it room.
    let options = thumbnet_build::compile::Options::{start}{calls};
    thumbnet_build::Model::open({model:?})?.emit_with(\"model\", options)?;
    Ok(())
}}
"
    )
}

fn readme(board: &Board) -> String {
    let emulate =
        board.qemu.as_ref().map_or("", |_| "- `cargo emulate` runs it in QEMU, until Ctrl-C.\n");
    format!(
        "# Firmware for the {}

Start from `src/main.rs`. The pins and clocks are in `src/board.rs`, and `vendor/` holds thumbnet's
source.

- `cargo run --release` flashes it with [probe-rs](https://probe.rs).
{emulate}",
        board.title
    )
}
