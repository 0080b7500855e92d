//! Links subjects into a minimal firmware, and runs it.

mod firmware;
mod job;
mod subject;

pub use firmware::{Firmware, Outcome};
pub use subject::Subject;

use crate::workshop::{Build, Workshop};
use crate::{Cpu, Elf, Error, Files, Result};

/// The flash, and the RAM, of every machine in [`Cpu::machine`].
const MEMORY_BYTES: usize = 4 << 20;
/// The stack that a subject may use.
pub(crate) const STACK_BYTES: usize = 64 << 10;
/// More than the harness needs of either memory.
const HARNESS_BYTES: usize = 8 << 10;

const HARNESS: [(&str, &str); 4] = [
    ("link.x", include_str!("../../harness/link.x")),
    ("machine.rs", include_str!("../../harness/machine.rs")),
    ("main.rs", include_str!("../../harness/main.rs")),
    ("port.rs", include_str!("../../harness/port.rs")),
];

/// What rustc optimises the firmware for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum OptLevel {
    /// Speed
    #[default]
    #[value(name = "3")]
    Three,
    /// Size
    S,
    /// Size, at any cost in speed
    Z,
}

impl OptLevel {
    pub(crate) fn toml(self) -> &'static str {
        match self {
            Self::Three => "3",
            Self::S => "\"s\"",
            Self::Z => "\"z\"",
        }
    }
}

/// Builds firmware for one core, with link-time optimisation.
#[derive(Clone, Copy, Debug)]
pub struct Runner {
    /// The core.
    pub cpu: Cpu,
    /// The opt-level of the core library and the generated code.
    pub opt_level: OptLevel,
}

impl Runner {
    /// A runner with the default settings.
    pub fn new(cpu: Cpu) -> Self {
        Self { cpu, opt_level: OptLevel::default() }
    }

    /// Links all the subjects into one firmware.
    pub fn build(&self, subjects: Vec<Subject>) -> Result<Firmware> {
        self.build_with_cases(subjects, &[])
    }

    /// Also links in cases, as in [`Firmware::run`]. The firmware runs them when it is started
    /// by any other program, with a marked region around each, and then exits.
    pub fn build_with_cases(&self, subjects: Vec<Subject>, inputs: &[&[u8]]) -> Result<Firmware> {
        let job = job::encode(&subjects, inputs, 0)?;
        let flash = subjects.iter().map(Subject::constant_bytes).sum::<usize>() + job.len();
        let memory = subjects.iter().map(|subject| subject.memory_bytes).max().unwrap_or(0);
        for (memory, needed) in [("flash", flash), ("RAM", memory + STACK_BYTES)] {
            if needed + HARNESS_BYTES > MEMORY_BYTES {
                return Err(Error::Refused(format!(
                    "the firmware needs {} bytes of {memory}; the emulated machine has {MEMORY_BYTES}",
                    needed + HARNESS_BYTES
                )));
            }
        }

        let rustflags = [self.cpu.rustflags(), &["-Lgenerated", "-Clink-arg=-Tlink.x"]].concat();
        let build =
            Build { target: self.cpu.target(), rustflags: &rustflags, opt_level: self.opt_level };
        let bin = "[[bin]]\nname = \"harness\"\npath = \"generated/main.rs\"";
        let elf = Workshop::open()?.build_crate(bin, &self.files(&subjects, job), &build)?;
        Ok(Firmware { cpu: self.cpu, elf: Elf::new(elf)?, subjects })
    }

    fn files(&self, subjects: &[Subject], job: Vec<u8>) -> Files {
        let mut files: Files =
            HARNESS.iter().map(|&(name, text)| (name.into(), text.into())).collect();
        let (flash, ram) = self.cpu.origins();
        let boot = match self.cpu.boot_address() {
            boot if boot == flash => "REGION_ALIAS(\"BOOT\", FLASH)".into(),
            boot => format!("MEMORY {{ BOOT : ORIGIN = {boot:#x}, LENGTH = 1K }}"),
        };
        let memory = format!(
            "MEMORY {{
                FLASH : ORIGIN = {flash:#x}, LENGTH = {MEMORY_BYTES}
                RAM : ORIGIN = {ram:#x}, LENGTH = {MEMORY_BYTES}
            }}
            {boot}
            STACK_BYTES = {STACK_BYTES};"
        );
        files.insert("memory.x".into(), memory.into());

        let (mut modules, mut table) = (String::new(), String::new());
        for (index, subject) in subjects.iter().enumerate() {
            modules += &format!("#[allow(dead_code)]\nmod subject{index};\n");
            table += &format!("subject!(subject{index}), ");
            for (name, bytes) in &subject.files {
                files.insert(format!("subject{index}/{name}"), bytes.clone());
            }
        }
        let source = format!(
            r#"{modules}
            #[unsafe(link_section = ".harness.table")]
            static SUBJECTS: [Subject; {}] = [{table}];
            #[unsafe(link_section = ".harness.job")]
            static JOB: [u8; {}] = *include_bytes!("job.bin");"#,
            subjects.len(),
            job.len(),
        );
        files.insert("subjects.rs".into(), source.into());
        files.insert("job.bin".into(), job);
        files
    }
}
