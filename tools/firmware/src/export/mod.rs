//! A model as a static library for C firmware.

mod archive;
mod functions;
mod header;
mod listener;

use thumbnet_build::Model;
use thumbnet_build::compile::Options;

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
    /// How to compile the model.
    pub options: Options,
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
            FloatAbi::Hard if cpu.has_fpu() => cpu.target(),
            FloatAbi::Hard => {
                return Err(Error::Refused(format!("{cpu} has no FPU, so its float ABI is soft")));
            }
        };
        // The M33's name turns its FPU on as well as its DSP extension.
        let no_fpu = *cpu == Cpu::M33 && self.abi() == FloatAbi::Soft;
        let rustflags = [cpu.rustflags(), if no_fpu { &["-Ctarget-feature=-fpregs"] } else { &[] }];

        let program = model.compile(cpu.backend(), self.options)?;
        let mut files = Files::from_iter(program.files("model")?);
        let (names, definitions): (Vec<_>, String) = functions::all(&program)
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
            // Helium's vectors are the FPU's registers, which `soft` would leave turned off.
            (FloatAbi::Soft, Cpu::M55) => "softfp",
            (FloatAbi::Hard, Cpu::M55) => "hard",
            (FloatAbi::Soft, _) => "soft",
            (FloatAbi::Hard, Cpu::M33) => "hard -mfpu=fpv5-sp-d16",
            (FloatAbi::Hard, _) => "hard -mfpu=fpv4-sp-d16",
        };
        format!("-mcpu=cortex-{} -mthumb -mfloat-abi={float}", self.cpu)
    }

    fn abi(&self) -> FloatAbi {
        self.float_abi.unwrap_or(if self.cpu.has_fpu() { FloatAbi::Hard } else { FloatAbi::Soft })
    }
}

const PRELUDE: &str = r#"#![no_std]
#![allow(dead_code, non_snake_case)]
include!("model.rs");

#[panic_handler]
fn never_linked(_: &core::panic::PanicInfo) -> ! { loop {} }
"#;

/// What tells a model's ports apart, in the generated module and in C.
fn suffixes() -> impl Iterator<Item = String> {
    (0..).map(|index| if index == 0 { String::new() } else { format!("_{index}") })
}
