//! Follows pointers through a block, to find the addresses that the log leaves out.
//!
//! Only sums, constants in flash and words spilled to the stack are followed. An access through
//! any other value counts as an aligned one to RAM, until the next block shows the registers.

use super::instruction::{Access, Class, Instruction, PC, Term};
use crate::runner::STACK_BYTES;
use crate::{Cpu, Elf};

/// The contents of flash.
pub struct Image {
    origin: u32,
    bytes: Vec<u8>,
}

impl Image {
    pub fn new(cpu: Cpu, elf: &Elf) -> Self {
        let (origin, mut bytes) = (cpu.origins().0, Vec::new());
        let constant = elf.sections().filter(|section| section.in_flash && !section.in_ram);
        for section in constant.filter(|section| section.addresses.start >= origin) {
            bytes.resize((section.addresses.start - origin) as usize, 0);
            bytes.extend(&section.contents);
        }
        Self { origin, bytes }
    }

    pub fn holds(&self, address: u32) -> bool {
        (address.wrapping_sub(self.origin) as usize) < self.bytes.len()
    }

    pub fn halfword(&self, address: u32) -> u16 {
        self.read(address).map_or(0, u16::from_le_bytes)
    }

    fn read<const N: usize>(&self, address: u32) -> Option<[u8; N]> {
        self.bytes.get(address.wrapping_sub(self.origin) as usize..)?.first_chunk().copied()
    }
}

/// The values that are known.
pub struct Replay<'a> {
    image: &'a Image,
    registers: [Option<u32>; 16],
    stack_bottom: u32,
    stack: Vec<Option<u32>>,
    /// The instructions left in an IT block, which may or may not run.
    conditional: u32,
}

impl<'a> Replay<'a> {
    pub fn new(cpu: Cpu, image: &'a Image) -> Self {
        let (stack_bottom, stack) = (cpu.origins().1, vec![None; STACK_BYTES / 4]);
        Self { image, registers: [None; 16], stack_bottom, stack, conditional: 0 }
    }

    /// Starts a block.
    pub fn enter(&mut self, registers: [u32; 16]) {
        self.registers = registers.map(Some);
    }

    /// Returns the lowest address that the instruction touches, if that is known.
    pub fn execute(&mut self, pc: u32, instruction: &Instruction) -> Option<u32> {
        self.registers[PC] = Some((pc + 4) & !3);
        let certain = self.conditional == 0;
        self.conditional = self.conditional.saturating_sub(1);
        let mut results = instruction.results;
        let value = match instruction.class {
            Class::Single(access) | Class::Multiple(access) => {
                return self.transfer(&access, certain);
            }
            Class::Sum { base, term } => {
                self.plus(base.map_or(Some(0), |r| self.registers[r]), term)
            }
            Class::TopHalf(top) => self.registers[results.trailing_zeros() as usize]
                .map(|old| old & 0xFFFF | top << 16),
            Class::IfThen(length) => {
                self.conditional = length;
                None
            }
            _ => None,
        };
        while results != 0 {
            self.registers[results.trailing_zeros() as usize] = if certain { value } else { None };
            results &= results - 1;
        }
        None
    }

    fn plus(&self, base: Option<u32>, term: Term) -> Option<u32> {
        Some(base?.wrapping_add(match term {
            Term::Constant(constant) => constant as u32,
            Term::Scaled(register, scale) => self.registers[register]?.wrapping_mul(scale as u32),
        }))
    }

    fn transfer(&mut self, access: &Access, certain: bool) -> Option<u32> {
        let base = self.registers[access.base];
        let lowest = self.plus(base, access.offset);
        if let Some(step) = access.update {
            self.registers[access.base] = self.plus(base, Term::Constant(step)).filter(|_| certain);
        }
        let whole = certain && access.width == 4;
        let mut address = lowest;
        for register in access.data.registers() {
            if access.load {
                self.registers[register] = if whole { self.word(address) } else { None };
            } else if let Some(slot) = self.stack_slot(address) {
                self.stack[slot] = if whole { self.registers[register] } else { None };
            }
            address = self.plus(address, Term::Constant(4));
        }
        lowest
    }

    fn word(&self, address: Option<u32>) -> Option<u32> {
        match self.stack_slot(address) {
            Some(slot) => self.stack[slot],
            None => self.image.read(address?).map(u32::from_le_bytes),
        }
    }

    fn stack_slot(&self, address: Option<u32>) -> Option<usize> {
        let slot = address?.wrapping_sub(self.stack_bottom) as usize / 4;
        (slot < self.stack.len()).then_some(slot)
    }
}
