//! A model as a static library for C firmware.

mod archive;
mod header;

use thumbnet_build::Model;
use thumbnet_build::compile::{Goal, Program};

use crate::workshop::{Build, Workshop};
use crate::{Cpu, Error, Files, OptLevel, Result};

/// How a C program passes floats. Everything in one program must agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum FloatAbi {
    /// For -mfloat-abi=soft or softfp; the library does not use the FPU
    Soft,
    /// For -mfloat-abi=hard
    Hard,
}

/// How to build a model for C.
#[derive(Clone, Debug)]
pub struct CLibrary {
    /// The name of the files, and the prefix of everything that they define.
    pub name: String,
    /// The core.
    pub cpu: Cpu,
    /// `None` is hard on a core with an FPU, and soft on the others.
    pub float_abi: Option<FloatAbi>,
    /// Speed or size.
    pub goal: Goal,
}

impl CLibrary {
    /// Builds `libNAME.a` and `NAME.h`.
    pub fn build(&self, model: &Model) -> Result<Files> {
        let Self { name, cpu, .. } = self;
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return Err(Error::Refused(format!(
                "{name:?} cannot start a C name: use a letter, then letters, digits and underscores"
            )));
        }
        let target = match self.abi() {
            FloatAbi::Soft => cpu.target().trim_end_matches("hf"),
            FloatAbi::Hard if self.has_fpu() => cpu.target(),
            FloatAbi::Hard => {
                return Err(Error::Refused(format!("{cpu} has no FPU, so its float ABI is soft")));
            }
        };
        // The M33's name turns its FPU on as well as its DSP extension.
        let no_fpu = *cpu == Cpu::M33 && self.abi() == FloatAbi::Soft;
        let rustflags = [cpu.rustflags(), if no_fpu { &["-Ctarget-feature=-fpregs"] } else { &[] }];

        let program = model.compile(cpu.backend(), self.goal)?;
        let mut files = Files::from_iter(program.files("model")?);
        let (names, definitions): (Vec<_>, String) = functions(&program)
            .into_iter()
            .map(|(function, rest)| {
                let function = format!("{name}_{function}");
                let definition = format!("#[unsafe(no_mangle)] extern \"C\" fn {function}{rest}\n");
                (function, definition)
            })
            .unzip();
        files.insert("lib.rs".into(), format!("{PRELUDE}{definitions}").into());
        let build = Build { target, rustflags: &rustflags.concat(), opt_level: OptLevel::Three };
        let lib = "[lib]
path = \"generated/lib.rs\"
crate-type = [\"staticlib\"]";
        let library = Workshop::open()?.build_crate(lib, &files, &build)?;
        let archive = archive::seal(&library, &names)?;
        let header = header::write(self, &program, &model.about);
        Ok([(format!("lib{name}.a"), archive), (format!("{name}.h"), header.into())].into())
    }

    /// The options that give GCC or Clang the same core and float ABI.
    pub fn compiler_flags(&self) -> String {
        let float = match (self.abi(), self.cpu) {
            (FloatAbi::Soft, _) => "soft",
            (FloatAbi::Hard, Cpu::M33) => "hard -mfpu=fpv5-sp-d16",
            (FloatAbi::Hard, _) => "hard -mfpu=fpv4-sp-d16",
        };
        format!("-mcpu=cortex-{} -mthumb -mfloat-abi={float}", self.cpu)
    }

    fn has_fpu(&self) -> bool {
        self.cpu.target().ends_with("hf")
    }

    fn abi(&self) -> FloatAbi {
        self.float_abi.unwrap_or(if self.has_fpu() { FloatAbi::Hard } else { FloatAbi::Soft })
    }
}

const PRELUDE: &str = r#"#![no_std]
#![allow(dead_code, non_snake_case)]
include!("model.rs");
use model::Arena;

#[panic_handler]
fn never_linked(_: &core::panic::PanicInfo) -> ! { loop {} }
"#;

/// The name of each function after its prefix, and the rest of its definition.
fn functions(program: &Program) -> Vec<(String, String)> {
    let functions: &[_] = match program.state_bytes() {
        0 => &[("run", "(arena: &mut Arena) { model::run(arena); }")],
        _ => &[
            ("run", "(arena: &mut Arena, state: &mut model::State) { model::run(arena, state); }"),
            ("reset", "(state: &mut model::State) { state.reset(); }"),
        ],
    };
    let mut functions: Vec<_> =
        functions.iter().map(|&(name, rest)| (name.into(), rest.into())).collect();
    for (port, n) in program.inputs().iter().zip(suffixes()) {
        let real = format!("real: &[f32; {}]", port.values());
        let pointer = format!("arena.input{n}_mut().as_mut_ptr().cast()");
        functions.extend([
            (format!("input{n}"), format!("(arena: &mut Arena) -> *mut u8 {{ {pointer} }}")),
            (
                format!("set_input{n}"),
                format!("(arena: &mut Arena, {real}) -> usize {{ arena.set_input{n}(real) }}"),
            ),
        ]);
        if port.element.quantization().is_some() {
            let (len, channels) = (port.values(), port.channels.len());
            let rest = format!(
                "(arena: &mut Arena, readings: &[i32; {len}], per_unit: &[u32; {channels}]) -> usize \
                 {{ arena.set_readings{n}(readings, per_unit) }}"
            );
            functions.push((format!("set_readings{n}"), rest));
        }
    }
    for (port, n) in program.outputs().iter().zip(suffixes()) {
        let real = format!("real: &mut [f32; {}]", port.values());
        let pointer = format!("arena.output{n}().as_ptr().cast()");
        functions.extend([
            (format!("output{n}"), format!("(arena: &Arena) -> *const u8 {{ {pointer} }}")),
            (
                format!("real_output{n}"),
                format!("(arena: &Arena, {real}) {{ arena.real_output{n}(real) }}"),
            ),
        ]);
    }
    functions
}

/// What tells a model's ports apart, in the generated module and in C.
fn suffixes() -> impl Iterator<Item = String> {
    (0..).map(|index| if index == 0 { String::new() } else { format!("_{index}") })
}
