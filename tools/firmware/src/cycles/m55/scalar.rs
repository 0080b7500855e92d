//! The timing of instructions that use no vector register.

use super::{Code, Pipe, Timing, core};

const SP: u32 = 1 << 13;
const LR: u32 = 1 << 14;

/// A load or store of `data`, at an address made from `address`.
fn transfer(is_load: bool, data: u32, address: u32) -> Timing {
    let (writes, reads) = if is_load { (data, address) } else { (0, data | address) };
    Timing { holds: Some((Pipe::Memory, 1)), issue: 1, latency: 2, reads, writes }
}

/// A load or store of a list, two words a cycle. Its first words are there before it ends.
fn list(words: u32, reads: u32) -> Timing {
    let cycles = 1 + u64::from(words.div_ceil(2));
    Timing { holds: Some((Pipe::Memory, cycles)), issue: cycles, latency: 0, reads, writes: 0 }
}

fn iterative(cycles: u64, timing: Timing) -> Timing {
    Timing { issue: cycles, latency: cycles, ..timing }
}

pub fn narrow(c: Code) -> Timing {
    let low = |at: u32| 1 << c.bits(at + 2, at);
    let (rd, rn, rm, rt, is_load) = (low(0), low(3), low(6), low(8), c.bit(11));
    let any = 1 << (c.bits(2, 0) | c.bits(7, 7) << 3) & 0x7FFF;
    match c.bits(15, 11) {
        0b00000..=0b00010 => Timing::scalar(rd, rn),
        0b00011 => Timing::scalar(rd, if c.bit(10) { rn } else { rn | rm }),
        0b00101 => Timing::scalar(0, rt), // cmp
        0b00100 | 0b00110 | 0b00111 | 0b10100 | 0b10101 => Timing::scalar(rt, 0),
        0b01000 => match c.bits(10, 6) {
            0b01000 | 0b01010 | 0b01011 => Timing::scalar(0, rd | rn), // tst, cmp, cmn
            0b01101 => Timing::scalar(rd, rn).after(2),                // mul
            ..0b10000 => Timing::scalar(rd, rn),
            0b10100..=0b10111 | 0b11100.. => Timing::scalar(0, any | core(c, 3)), // cmp, bx
            _ => Timing::scalar(any, core(c, 3)),
        },
        0b01001 => transfer(true, rt, 0),
        0b01010 | 0b01011 => transfer(c.bits(11, 9) >= 3, rd, rn | rm),
        0b01100..=0b10001 => transfer(is_load, rd, rn),
        0b10010 | 0b10011 => transfer(is_load, rt, SP),
        0b10110 | 0b10111 => match c.bits(11, 8) {
            0b0010 | 0b1010 => Timing::scalar(rd, rn), // extend, reverse
            0b0100 | 0b0101 | 0b1100 | 0b1101 => list(c.bits(8, 0).count_ones(), 0),
            0b0001 | 0b0011 | 0b1001 | 0b1011 => Timing::scalar(0, rd), // cbz, cbnz
            _ => Timing::scalar(0, 0),
        },
        0b11000 | 0b11001 => list(c.bits(7, 0).count_ones(), rt),
        _ => Timing::scalar(0, 0),
    }
}

pub fn wide(c: Code) -> Timing {
    let (rn, rt, rd, rm, is_load) = (core(c, 16), core(c, 12), core(c, 8), core(c, 0), c.bit(20));
    let slow = |timing: Timing, is_slow: bool| timing.after(1 + u64::from(is_slow));
    match c.bits(28, 25) {
        0b0100 if !c.bit(22) => list(c.bits(15, 0).count_ones(), rn),
        0b0100 if c.bit(24) || c.bit(21) => transfer(is_load, rt | rd, rn),
        0b0100 => Timing::scalar(0, rn | rm), // table branch, exclusive
        0b0101 => {
            let is_move = c.bits(24, 21) == 0b0010 && rn == 0;
            let is_shifted = c.bits(14, 12) | c.bits(7, 4) != 0 && !c.bit(15);
            slow(Timing::scalar(rd, rn | rm), is_shifted && !is_move)
        }
        0b1000..=0b1011 if c.bit(15) => branch(c),
        0b1000 | 0b1010 => Timing::scalar(rd, rn),
        0b1001 | 0b1011 => match c.bits(24, 20) {
            0b00100 | 0b01100 => Timing::scalar(rd, 0), // movw, movt
            operation => slow(Timing::scalar(rd, rn), operation >= 0b10000 && operation != 0b10110),
        },
        0b1100 => {
            let is_indexed = rn != 0 && !c.bit(23) && !c.bit(11);
            transfer(is_load, rt, if is_indexed { rn | rm } else { rn })
        }
        0b1101 if !c.bit(24) => {
            let is_slow = match (c.bit(23), c.bit(7)) {
                (false, false) => false,                       // shift
                (false, true) => rn != 0 || c.bits(5, 4) != 0, // extend, and add or rotate
                (true, false) => true,                         // parallel arithmetic
                (true, true) => c.bits(21, 20) == 0,           // saturating arithmetic
            };
            slow(Timing::scalar(rd, rn | rm), is_slow)
        }
        0b1101 if !c.bit(23) => Timing::scalar(rd, rn | rm | rt).after(2),
        0b1101 if c.bits(7, 4) == 0b1111 => iterative(7, Timing::scalar(rd, rn | rm)),
        0b1101 => Timing::scalar(rt, rn | rm | rd).after(2),
        0b0110 | 0b1110 => float_transfer(c),
        _ if c.bit(4) && is_load => Timing::scalar(rt, 0),
        _ if c.bit(4) => Timing::scalar(0, rt),
        _ => {
            let is_division = c.0 & 0x10B0_0040 == 0x0080_0000;
            let is_root = c.0 & 0x10BF_00C0 == 0x00B1_00C0;
            iterative(if is_division || is_root { 15 } else { 1 }, Timing::scalar(0, 0))
        }
    }
}

fn branch(c: Code) -> Timing {
    if c.0 & 0xFF80_D001 != 0xF000_C001 {
        Timing::scalar(0, 0)
    } else if c.bits(19, 16) == 15 && !c.bit(13) {
        Timing { issue: 0, ..Timing::scalar(0, 0) } // le, letp
    } else {
        Timing::scalar(if c.bit(13) && c.bit(11) { 0 } else { LR }, core(c, 16)) // vctp; dls, wls
    }
}

fn float_transfer(c: Code) -> Timing {
    let (base, data) = (core(c, 16), core(c, 12));
    match c.bits(24, 21) {
        0b0010 if c.bit(20) => Timing::scalar(data, 0),
        0b0010 => Timing::scalar(0, base | data),
        _ if c.bit(21) || !c.bit(24) => list(c.bits(7, 0), base),
        _ => transfer(true, 0, base),
    }
}
