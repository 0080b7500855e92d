//! Instruction timings, from Arm's Technical Reference Manuals for the Cortex-M0+, M3 and M4.
//!
//! Where a manual gives a range, this takes the middle. An instruction that an IT block skips is
//! priced as if it ran. Arm publishes no table for the M33, which is priced as an M4.

use super::instruction::{Access, Class, Data, FloatUnit, Instruction, Term};
use crate::Cpu;

/// What a taken branch adds.
pub fn refill(cpu: Cpu) -> u64 {
    if cpu == Cpu::M0Plus { 1 } else { 2 }
}

/// The extra bus transfers of an unaligned access.
pub fn unaligned_penalty(address: u32, width: u32) -> u64 {
    match (width, address % width) {
        (_, 0) => 0,
        (4, 1 | 3) => 2,
        _ => 1,
    }
}

/// The cycles of `instruction`. `neighbour` is the one before it, unless a branch led here.
pub fn cost(cpu: Cpu, neighbour: Option<&Instruction>, instruction: &Instruction) -> u64 {
    let cycles = match (cpu, neighbour) {
        (Cpu::M0Plus, _) => two_stage(instruction),
        (_, None) => alone(cpu, instruction),
        (_, Some(neighbour)) => following(cpu, neighbour, instruction),
    };
    cycles.into()
}

/// The M0+, with the single-cycle multiplier. No instruction affects the next.
fn two_stage(instruction: &Instruction) -> u32 {
    match instruction.class {
        Class::Single(access) | Class::Multiple(access) => 1 + access.count,
        Class::Control => instruction.bytes / 2,
        _ => 1,
    }
}

fn alone(cpu: Cpu, instruction: &Instruction) -> u32 {
    match instruction.class {
        Class::Single(access) if is_buffered(&access) => 1,
        Class::Single(access) | Class::Multiple(access) => 1 + access.count,
        Class::TableOrExclusive => 2,
        Class::Multiply { accumulate: true } if cpu == Cpu::M3 => 2,
        Class::LongMultiply { accumulate } if cpu == Cpu::M3 => 4 + u32::from(accumulate),
        Class::Divide => 7,
        Class::Float { unit: FloatUnit::MultiplyAccumulate, .. } => 3,
        Class::Float { unit: FloatUnit::Iterative, .. } => 14,
        Class::FloatMove(registers) => registers,
        _ => 1,
    }
}

/// A store with a constant offset finishes in the write buffer, during the next instruction.
fn is_buffered(access: &Access) -> bool {
    !access.load && access.data != Data::Float && matches!(access.offset, Term::Constant(_))
}

fn following(cpu: Cpu, before: &Instruction, instruction: &Instruction) -> u32 {
    let cycles = alone(cpu, instruction);
    match (before.class, instruction.class) {
        // Folded into the instruction before it.
        (_, Class::IfThen(_)) if before.bytes == 2 => 0,
        (Class::Float { result, .. }, _) => {
            cycles + u32::from(result & instruction.float_sources != 0)
        }
        (class, Class::Single(access)) => {
            let awaits_address = before.results & access.address_registers() != 0;
            match class {
                Class::Single(first) if first.load => {
                    let overlaps = !awaits_address && updates_pipeline(cpu, &first, &access);
                    (cycles - u32::from(overlaps)).max(1)
                }
                // The bus is still draining the write buffer.
                Class::Single(first) => cycles + u32::from(access.load && is_buffered(&first)),
                Class::Sum { .. }
                | Class::TopHalf(_)
                | Class::Arithmetic
                | Class::Multiply { .. } => cycles + u32::from(awaits_address),
                _ => cycles,
            }
        }
        _ => cycles,
    }
}

/// On the M3 an access that updates its base never overlaps the load before it. On the M4 it
/// does, unless that load updates the same base.
fn updates_pipeline(cpu: Cpu, first: &Access, second: &Access) -> bool {
    let same_base = first.update.is_some() && first.base == second.base;
    second.update.is_none() || (cpu != Cpu::M3 && !same_base)
}

#[cfg(test)]
mod tests {
    use super::super::decode::decode;
    use super::*;

    /// The cycles of straight-line code.
    fn cycles(cpu: Cpu, code: &[u32]) -> u64 {
        let halves = |word: u32| if word > 0xFFFF { (word >> 16, word) } else { (word, 0) };
        let code: Vec<_> =
            code.iter().map(|&w| decode(halves(w).0 as u16, halves(w).1 as u16)).collect();
        let before = |index: usize| code.get(index.wrapping_sub(1));
        code.iter().enumerate().map(|(index, next)| cost(cpu, before(index), next)).sum()
    }

    const LDR_R0_R1: u32 = 0x6808;
    const LDR_R2_R1: u32 = 0x680A;
    const LDR_R2_R0: u32 = 0x6802;
    const STR_R0_R1: u32 = 0x6008;
    const PUSH_R4_R7_LR: u32 = 0xB5F0;
    const MLA: u32 = 0xFB01_3002;
    const SMLAL: u32 = 0xFBC2_0103;
    const VMUL_S0_S1_S2: u32 = 0xEE20_0A81;
    const VADD_S3_S0_S0: u32 = 0xEE70_1A00;

    #[test]
    fn neighbouring_loads_overlap_unless_one_needs_the_other() {
        assert_eq!(cycles(Cpu::M4, &[LDR_R0_R1, LDR_R2_R1]), 3);
        assert_eq!(cycles(Cpu::M4, &[LDR_R0_R1, LDR_R2_R0]), 4);
        assert_eq!(cycles(Cpu::M0Plus, &[LDR_R0_R1, LDR_R2_R1]), 4);
    }

    #[test]
    fn each_core_has_its_own_table() {
        let cores = [Cpu::M0Plus, Cpu::M3, Cpu::M4, Cpu::M33];
        assert_eq!(cores.map(|cpu| cycles(cpu, &[STR_R0_R1])), [2, 1, 1, 1]);
        assert_eq!(cores.map(|cpu| cycles(cpu, &[PUSH_R4_R7_LR])), [6; 4]);
        assert_eq!([Cpu::M3, Cpu::M4].map(|cpu| cycles(cpu, &[MLA, SMLAL])), [7, 2]);
    }

    #[test]
    fn a_float_result_is_late_for_the_next_instruction() {
        assert_eq!(cycles(Cpu::M4, &[VMUL_S0_S1_S2, VADD_S3_S0_S0]), 3);
        assert_eq!(cycles(Cpu::M4, &[VADD_S3_S0_S0, VMUL_S0_S1_S2]), 2);
    }
}
