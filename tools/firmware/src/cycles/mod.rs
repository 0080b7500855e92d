//! Estimates cycles from QEMU's execution log.
//!
//! The log names each block of instructions as it runs, with the registers on entry. The blocks
//! are decoded from the firmware, replayed far enough to know the addresses they touch, and priced.

mod decode;
mod flash;
mod instruction;
mod log;
mod m55;
mod replay;
mod timing;

use std::collections::HashMap;
use std::io::BufRead;
use std::mem::replace;

use self::flash::Flash;
use self::instruction::{Class, Instruction};
use self::log::{Event, Log};
use self::replay::{Image, Replay};
use crate::error::At;
use crate::qemu::QEMU;
use crate::{Cpu, Elf, Error, Result};

/// The modelled cost of one inference or training step.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cycles {
    /// Cycles with no wait states.
    pub total: u64,
    /// Cycles with the five wait states and small caches of an STM32F4 at 168 MHz. The M55's
    /// model has none, so there this is `total`.
    pub slow_flash: u64,
    /// Instructions executed.
    pub instructions: u64,
    /// Loads and stores that were seen to be unaligned. The M55's model does not look.
    pub unaligned: u64,
    /// `total`, divided among the steps of the model as they ran. Empty for a training step.
    pub steps: Vec<u64>,
}

/// One instruction of a block.
struct Placed {
    pc: u32,
    instruction: Instruction,
    /// What it takes on an M55, for which `instruction` says too little.
    timing: m55::Timing,
    /// How many of the model's steps end just before it.
    step_ends: usize,
    /// Whether it is there only to mark the end of a step, and so does that each time it runs.
    is_mark: bool,
}

/// Set in the address of a step's end if an instruction marks it.
const MARKED: u32 = 1 << 31;

/// The cost of each marked region in a log.
pub(crate) fn estimate(cpu: Cpu, elf: &Elf, log: impl BufRead) -> Result<Vec<Cycles>> {
    let image = Image::new(cpu, elf);
    let labels = elf.sections().filter(|section| section.name == ".layers");
    let step_ends: Vec<_> = labels
        .flat_map(|section| section.contents.as_chunks().0)
        .map(|address| u32::from_le_bytes(*address) & !1)
        .collect();

    let mut replay = Replay::new(cpu, &image);
    let mut blocks = HashMap::new();
    let (mut regions, mut region) = (Vec::new(), None::<Region>);
    let mut log = Log::new(log);
    while let Some(event) = log.next_event().at(QEMU)? {
        let registers = match event {
            Event::Translated { first, last } => {
                blocks.insert(first, read_block(&image, first, last, &step_ends));
                continue;
            }
            Event::Entered(registers) => registers,
        };
        let block = blocks.get(&registers[15]).ok_or_else(|| {
            Error::Emulator(format!("its log does not list the code at {:#x}", registers[15]))
        })?;
        replay.enter(registers);
        for placed in block {
            // The M55's model has no use for addresses.
            let access = (cpu != Cpu::M55).then(|| replay.execute(placed.pc, &placed.instruction));
            match (placed.instruction.class, &mut region) {
                (Class::Begin, _) => region = Some(Region::new(cpu, placed)),
                (Class::End, _) => {
                    regions.extend(region.take().map(|region| region.finish(placed)))
                }
                (_, Some(region)) => region.charge(placed, access.flatten(), &image),
                (_, None) => {}
            }
        }
    }
    Ok(regions)
}

fn read_block(image: &Image, mut pc: u32, last: u32, step_ends: &[u32]) -> Vec<Placed> {
    let mut block = Vec::new();
    while pc <= last {
        let (first, second) = (image.halfword(pc), image.halfword(pc + 2));
        let (instruction, timing) = (decode::decode(first, second), m55::Timing::of(first, second));
        let is_mark = step_ends.contains(&(pc | MARKED));
        let step_ends = step_ends.iter().filter(|&&end| end & !MARKED == pc).count();
        block.push(Placed { pc, instruction, timing, step_ends, is_mark });
        pc += instruction.bytes;
    }
    block
}

/// A marked region that is still open.
struct Region {
    cpu: Cpu,
    cycles: Cycles,
    flash: Flash,
    pipeline: m55::Pipeline,
    previous: Instruction,
    next_pc: u32,
    last_step_end: u32,
    /// The cycles of the steps that have ended.
    counted: u64,
}

impl Region {
    fn new(cpu: Cpu, mark: &Placed) -> Self {
        Self {
            cpu,
            cycles: Cycles::default(),
            flash: Flash::default(),
            pipeline: m55::Pipeline::default(),
            previous: mark.instruction,
            next_pc: mark.pc + mark.instruction.bytes,
            last_step_end: 0,
            counted: 0,
        }
    }

    fn charge(&mut self, placed: &Placed, address: Option<u32>, image: &Image) {
        let Placed { pc, instruction, timing, step_ends, is_mark } = placed;
        let neighbour = self.arrive(*pc).then_some(&self.previous);
        let cost = match self.cpu {
            Cpu::M55 => self.pipeline.issue(timing, self.cycles.total),
            cpu => timing::cost(cpu, neighbour, instruction),
        };
        let cycles = &mut self.cycles;
        // A step may begin with a loop, which passes the same label many times.
        if *is_mark || (*step_ends > 0 && *pc != self.last_step_end) {
            self.last_step_end = *pc;
            for _ in 0..*step_ends {
                cycles.steps.push(cycles.total - replace(&mut self.counted, cycles.total));
            }
        }

        if self.cpu != Cpu::M55 {
            self.flash.fetch(*pc, instruction.bytes, cycles.total);
        }
        cycles.total += cost;
        cycles.instructions += 1;
        if let (Some(address), Some(access)) = (address, instruction.access()) {
            if image.holds(address) {
                self.flash.read(address, access.width * access.count, cycles.total);
            }
            let penalty = timing::unaligned_penalty(address, access.width);
            cycles.unaligned += u64::from(penalty > 0);
            cycles.total += penalty;
        }
        (self.previous, self.next_pc) = (*instruction, pc + instruction.bytes);
    }

    /// Charges for a taken branch, and says whether control simply fell through.
    fn arrive(&mut self, pc: u32) -> bool {
        let fell_through = pc == self.next_pc;
        self.cycles.total += match self.cpu {
            Cpu::M55 => self.pipeline.refill(fell_through),
            _ if fell_through => 0,
            cpu => timing::refill(cpu),
        };
        fell_through
    }

    fn finish(mut self, mark: &Placed) -> Cycles {
        self.arrive(mark.pc);
        let mut cycles = self.cycles;
        // The return belongs to the last step.
        let rest = cycles.total - self.counted;
        if let Some(last) = cycles.steps.last_mut() {
            *last += rest;
        }
        Cycles { slow_flash: cycles.total + self.flash.stalls(), ..cycles }
    }
}
