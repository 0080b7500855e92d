//! Runs the harness in QEMU.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::{Subject, job};
use crate::cycles::{self, Cycles};
use crate::elf::Section;
use crate::error::At;
use crate::qemu::QEMU;
use crate::{Cpu, Elf, Error, Result};

/// How long one case may take. QEMU runs some ten billion instructions in this time.
const PATIENCE: Duration = Duration::from_secs(120);

/// Subjects linked with the harness.
///
/// Every run has canaries round the arena, junk in it, and a painted stack. On
/// [`Cpu::M0Plus`] an unaligned access faults.
#[derive(Debug)]
pub struct Firmware {
    pub(super) cpu: Cpu,
    pub(super) elf: Elf,
    pub(super) subjects: Vec<Subject>,
}

/// What one subject did with its cases.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The outputs of every case, back to back.
    pub outputs: Vec<u8>,
    /// For a listener, the event that each case starts.
    pub events: Vec<Option<thumbnet::signal::Event>>,
    /// The size of the arena and any state, or of a trainer's network and workspace.
    pub memory_bytes: usize,
    /// The deepest stack of any case, an interrupt's included.
    pub stack_bytes: usize,
    /// How often SysTick fired.
    pub interrupts: usize,
}

impl Firmware {
    /// The linked firmware.
    pub fn elf(&self) -> &Elf {
        &self.elf
    }

    /// What it runs.
    pub fn subjects(&self) -> &[Subject] {
        &self.subjects
    }

    /// Code, constants and initial data, less the harness and any cases linked in.
    pub fn flash_bytes(&self) -> usize {
        self.elf.size(|section| section.in_flash && !is_harness(section))
    }

    /// The memory, the peak stack and any statics.
    pub fn ram_bytes(&self, outcome: &Outcome) -> usize {
        let statics = self.elf.size(|section| section.in_ram && !is_harness(section));
        outcome.memory_bytes + outcome.stack_bytes + statics
    }

    /// Runs each subject on its own input, which is any number of cases back to back.
    pub fn run(&self, inputs: &[&[u8]]) -> Result<Vec<Outcome>> {
        self.run_job(inputs, 0)
    }

    /// Runs with SysTick firing every few hundred instructions, and a handler that overwrites
    /// the 512 bytes below the stack pointer.
    pub fn run_interrupted(&self, inputs: &[&[u8]]) -> Result<Vec<Outcome>> {
        self.run_job(inputs, job::INTERRUPT)
    }

    /// Estimates the cycles of each subject on the slowest case of its input.
    pub fn cycles(&self, inputs: &[&[u8]]) -> Result<Vec<Cycles>> {
        // A fault or a hang is found at full speed, and explained.
        self.run(inputs)?;

        let (folder, mut command) = self.prepare(inputs, 0)?;
        let harness = self.elf.sections().find(|section| section.name == ".harness");
        let after_harness = harness.map_or(0, |section| section.addresses.end);
        command.args(["-d", "in_asm,exec,cpu,nochain", "-D", "/dev/stdout"]);
        command.arg("-dfilter").arg(format!("{after_harness:#x}..0xffffffff"));
        let mut qemu = Running(command.stdout(Stdio::piped()).spawn().at(QEMU)?);
        let log = qemu.0.stdout.take().expect("standard output is a pipe");
        let regions =
            cycles::estimate(self.cpu, &self.elf, BufReader::with_capacity(1 << 16, log))?;
        let cases = || inputs.iter().zip(&self.subjects).map(|(all, s)| s.cases(all).count());
        if regions.len() != cases().sum::<usize>() {
            let messages = messages(folder.path())?;
            return Err(Error::Emulator(format!("its execution log is incomplete. {messages}")));
        }
        let mut regions = regions.into_iter();
        let slowest = |cases| regions.by_ref().take(cases).max_by_key(|cycles| cycles.total);
        Ok(cases().filter_map(slowest).collect())
    }

    fn run_job(&self, inputs: &[&[u8]], flags: u32) -> Result<Vec<Outcome>> {
        let (folder, mut command) = self.prepare(inputs, flags)?;
        let reply = folder.path().join("reply");
        let mut qemu = Running(command.spawn().at(QEMU)?);
        let stopped = match qemu.wait_while_growing(&reply)? {
            true => self.explain(&messages(folder.path())?),
            false => format!("no answer in {} seconds", PATIENCE.as_secs()),
        };
        let Ok(reply) = fs::read(&reply) else { return Err(Error::Emulator(stopped)) };
        job::decode(&self.subjects, inputs, &reply, &stopped)
    }

    /// A folder that holds the job, and the command that runs it there.
    fn prepare(&self, inputs: &[&[u8]], mut flags: u32) -> Result<(TempDir, Command)> {
        if self.cpu == Cpu::M0Plus {
            flags |= job::TRAP_UNALIGNED;
        }
        let folder = tempfile::tempdir().at(std::env::temp_dir())?;
        let path = folder.path();
        fs::write(path.join("job"), job::encode(&self.subjects, inputs, flags)?).at(path)?;
        let mut command = crate::qemu(self.cpu.machine(), self.elf.path())?;
        command.args(["-serial", "null", "-semihosting-config", "enable=on,target=native,arg=-"]);
        if flags & job::INTERRUPT != 0 {
            // Timers then follow the instruction count, and can fire between any two instructions.
            command.args(["-icount", "shift=0"]);
        }
        command.current_dir(path).stdin(Stdio::null()).stdout(Stdio::null());
        command.stderr(File::create(path.join("messages")).at(path)?);
        Ok((folder, command))
    }

    /// The harness's fault handler prints the faulting address and the fault status register.
    fn explain(&self, messages: &str) -> String {
        let mut words = messages.lines().filter_map(|line| u32::from_str_radix(line, 16).ok());
        let (Some(pc), Some(status)) = (words.next(), words.next()) else {
            return format!("stopped: {messages}");
        };
        let function = self.elf.symbol_at(pc).unwrap_or("no function");
        let kind = match status {
            _ if function.contains("panic") || function.contains("rust_begin_unwind") => "panic",
            _ if status & 1 << 24 != 0 => "unaligned access",
            _ if status & 0xFF00 != 0 => "access outside memory",
            _ => "fault",
        };
        format!("{kind} at {pc:#x} in {function} (CFSR {status:#x})")
    }
}

fn is_harness(section: &Section) -> bool {
    section.name.starts_with(".harness")
}

fn messages(folder: &Path) -> Result<String> {
    Ok(fs::read_to_string(folder.join("messages")).at(folder)?.trim().into())
}

/// A process that ends when this value does.
struct Running(Child);

impl Running {
    /// Whether the process ended, rather than leaving `file` unchanged for too long.
    fn wait_while_growing(&mut self, file: &Path) -> Result<bool> {
        let (mut length, mut since) = (0, Instant::now());
        while self.0.try_wait().at(QEMU)?.is_none() {
            let now = fs::metadata(file).map_or(0, |metadata| metadata.len());
            if now != length {
                (length, since) = (now, Instant::now());
            } else if since.elapsed() > PATIENCE {
                return Ok(false);
            }
            thread::sleep(Duration::from_millis(10));
        }
        Ok(true)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if the process is gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
