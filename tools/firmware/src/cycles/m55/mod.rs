//! A rough model of the Cortex-M55, after LLVM's scheduling model for it.
//!
//! Instructions issue in order, one a cycle. A vector instruction holds its pipe for two cycles, so
//! neighbours overlap only on different pipes, and an instruction waits for its operands. Dual
//! issue, unaligned accesses, bank conflicts, caches and the latencies of scalar floats are left out.

mod scalar;
mod vector;

use super::decode::Code;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Pipe {
    Memory,
    Integer,
    Multiply,
}

/// What an instruction needs and takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// The pipe that it holds, and for how many cycles.
    holds: Option<(Pipe, u64)>,
    /// The cycles until the next instruction can issue. The end of a low-overhead loop takes none.
    issue: u64,
    /// The cycles until its result can be used.
    latency: u64,
    /// A bit for each of r0 to r15, and then for q0 to q7. An accumulator is not among the
    /// `reads`, because it is forwarded.
    reads: u32,
    writes: u32,
}

impl Timing {
    /// Of the instruction that starts with `first`.
    pub fn of(first: u16, second: u16) -> Self {
        match Code::wide(first, second) {
            Some(code) => vector::timing(code).unwrap_or_else(|| scalar::wide(code)),
            None => scalar::narrow(Code(first.into())),
        }
    }

    fn scalar(writes: u32, reads: u32) -> Self {
        Self { holds: None, issue: 1, latency: 1, reads, writes }
    }

    fn after(self, latency: u64) -> Self {
        Self { latency, ..self }
    }
}

/// The bit of the core register whose number is at `at`. The PC is always ready.
fn core(code: Code, at: u32) -> u32 {
    1 << code.bits(at + 3, at) & 0x7FFF
}

/// When each pipe is free, and each register ready.
#[derive(Default)]
pub struct Pipeline {
    free: [u64; 3],
    ready: [u64; 24],
    is_at_loop_end: bool,
}

impl Pipeline {
    /// What it costs to reach the next instruction. A low-overhead loop pays only to leave.
    pub fn refill(&self, fell_through: bool) -> u64 {
        if self.is_at_loop_end { fell_through.into() } else { 2 * u64::from(!fell_through) }
    }

    /// Issues an instruction at `now` or as soon after as it can, and returns the cycles until the
    /// next may.
    pub fn issue(&mut self, timing: &Timing, now: u64) -> u64 {
        let free = timing.holds.map_or(0, |(pipe, _)| self.free[pipe as usize]);
        let start = each(timing.reads).map(|bit| self.ready[bit]).fold(now.max(free), u64::max);
        each(timing.writes).for_each(|bit| self.ready[bit] = start + timing.latency);
        if let Some((pipe, cycles)) = timing.holds {
            self.free[pipe as usize] = start + cycles;
        }
        self.is_at_loop_end = timing.issue == 0;
        start + timing.issue - now
    }
}

/// The numbers of the bits that are set.
fn each(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cycles of straight-line code in wide instructions.
    fn cycles(code: &[u32]) -> u64 {
        let mut pipeline = Pipeline::default();
        let timings = code.iter().map(|&word| Timing::of((word >> 16) as u16, word as u16));
        timings.fold(0, |now, timing| now + pipeline.issue(&timing, now))
    }

    const VLDRB_Q0_R1: u32 = 0xED91_1E00;
    const VMLAVA_R0_Q0_Q1: u32 = 0xEEF0_0F22;
    const VADD_Q2_Q0_Q1: u32 = 0xEF20_4842;
    const VMUL_Q0_Q0_Q1: u32 = 0xEF20_0952;
    const STRD_R0_R2_R7: u32 = 0xE9C7_0200;
    const LE: u32 = 0xF00F_C007;

    #[test]
    fn vector_instructions_overlap_only_on_different_pipes() {
        assert_eq!(cycles(&[VLDRB_Q0_R1, VMLAVA_R0_Q0_Q1].repeat(4)), 8);
        assert_eq!(cycles(&[[VLDRB_Q0_R1; 4], [VMLAVA_R0_Q0_Q1; 4]].concat()), 14);
    }

    #[test]
    fn an_instruction_waits_for_its_operands() {
        assert_eq!(cycles(&[VADD_Q2_Q0_Q1, VMUL_Q0_Q0_Q1]), 2);
        assert_eq!(cycles(&[VMUL_Q0_Q0_Q1, VADD_Q2_Q0_Q1]), 3);
        assert_eq!(cycles(&[VMLAVA_R0_Q0_Q1, STRD_R0_R2_R7]), 4);
    }

    #[test]
    fn a_low_overhead_loop_pays_only_to_leave() {
        let mut pipeline = Pipeline::default();
        assert_eq!([false, true].map(|fell_through| pipeline.refill(fell_through)), [2, 0]);
        assert_eq!(pipeline.issue(&Timing::of((LE >> 16) as u16, LE as u16), 0), 0);
        assert_eq!([false, true].map(|fell_through| pipeline.refill(fell_through)), [0, 1]);
    }
}
