//! The timing of Helium's instructions, from their encodings in the Armv8-M architecture.

use super::{Code, Pipe, Timing, core};

/// The bit of the vector register whose number is at `at`.
fn vector(code: Code, at: u32) -> u32 {
    1 << (16 + code.bits(at + 2, at))
}

fn on(pipe: Pipe, latency: u64, writes: u32, reads: u32) -> Timing {
    Timing { holds: Some((pipe, 2)), issue: 1, latency, reads, writes }
}

fn integer(latency: u64, writes: u32, reads: u32) -> Timing {
    on(Pipe::Integer, latency, writes, reads)
}

/// Floats and sums across a vector use the multiplier too. A scalar result comes a cycle later.
fn multiply(writes: u32, reads: u32) -> Timing {
    on(Pipe::Multiply, if writes >> 16 == 0 { 3 } else { 2 }, writes, reads)
}

/// The timing of a wide instruction, if it uses a vector register.
pub fn timing(c: Code) -> Option<Timing> {
    match (c.bits(27, 24), c.bits(11, 8)) {
        _ if c.bits(31, 29) != 0b111 => None,
        (0b1100 | 0b1101, 0b1110 | 0b1111) if c.bits(8, 7) != 0b11 || !c.bit(12) || c.bit(28) => {
            Some(transfer(c))
        }
        (0b1110, 0b1011) if c.bit(4) => Some(lane(c)),
        (0b1110, 0b1110 | 0b1111) => mixed(c),
        (0b1111, _) if !c.bit(23) => Some(three_vectors(c)),
        (0b1111, _) => Some(one_source(c)),
        _ => None,
    }
}

fn transfer(c: Code) -> Timing {
    let (qd, is_load) = (vector(c, 13), c.bit(20));
    let is_indexed = c.bit(24) || c.bit(21);
    // A gather or scatter takes a cycle for each lane, of this many bytes.
    let (address, lane_bytes) = match (is_indexed, c.bit(12)) {
        (false, _) if !c.bit(23) => {
            let registers = core(c, 16) | core(c, 0);
            return if is_load { integer(1, qd, registers) } else { integer(3, registers, qd) };
        }
        (false, false) => (core(c, 16) | vector(c, 1), Some(1 << c.bits(8, 7))),
        (true, true) if c.bit(28) => (vector(c, 17), Some(4 << c.bits(8, 8))),
        (true, false) => (1 << c.bits(18, 16), None),
        _ => (core(c, 16), None),
    };
    let cycles = lane_bytes.map_or(2, |bytes| 16 / bytes);
    let (writes, reads) = if is_load { (qd, address) } else { (0, qd | address) };
    let holds = Some((Pipe::Memory, cycles));
    Timing { holds, issue: cycles - 1, latency: cycles - 1, reads, writes }
}

/// `vdup`, or a move to or from one lane.
fn lane(c: Code) -> Timing {
    let (qd, rt) = (vector(c, 17), core(c, 12));
    if c.bit(20) { integer(3, rt, qd) } else { integer(1, qd, rt) }
}

/// Instructions with a scalar operand or result, and those that widen or narrow.
fn mixed(c: Code) -> Option<Timing> {
    let (qd, qn, qm, rm) = (vector(c, 13), vector(c, 17), vector(c, 1), core(c, 0));
    let (is_float, has_scalar) = (c.bits(21, 20) == 0b11, c.bit(6));
    let (even, is_odd_row) = (1 << (2 * c.bits(15, 13)), c.bit(16));
    Some(match (c.bit(23), c.bits(12, 8), has_scalar) {
        _ if c.0 & 0xFFBF_1FFF == 0xFE31_0F4D => return None, // vpst, vpnot
        (true, ..) if c.bit(6) && c.bit(8) => match c.bits(5, 0) & 0b10_0001 {
            0 => integer(if c.bits(18, 16) == 0 { 1 } else { 2 }, qd, qm), // vmovl, vshll
            _ => integer(3, qd, qm),                                       // narrowing shifts
        },
        (true, ..) if c.bits(22, 21) == 0b11 && !c.bit(20) && c.bits(17, 16) != 0b01 => {
            integer(3, core(c, 12), qm) // vmaxv, vminv
        }
        (true, ..) => multiply(even, if is_odd_row && c.bit(8) { qm } else { qn | qm }),
        // Shifts by a scalar, and narrowing moves.
        (_, 0b11110, true) if is_float && is_odd_row && c.bit(5) => {
            integer(if c.bit(7) || c.bit(17) { 2 } else { 1 }, qd, rm)
        }
        (_, 0b01110 | 0b11110, false) if is_float && is_odd_row && c.bit(0) => integer(3, qd, qm),
        (_, 0b01110 | 0b11110, _) => multiply(qd, qn | if has_scalar { rm } else { qm }),
        // Comparisons.
        (_, 0b01111 | 0b11111, _) if is_odd_row && c.bit(28) => {
            let reads = qn | if has_scalar { rm } else { qm };
            if is_float && !c.bit(0) { multiply(0, reads) } else { integer(1, 0, reads) }
        }
        (_, _, true) if is_float => multiply(qd, qn | rm),
        (_, _, true) => integer(if c.bit(5) && !is_odd_row { 2 } else { 1 }, qd, qn | rm),
        _ => integer(1, qd, qn | qm),
    })
}

fn three_vectors(c: Code) -> Timing {
    let (qd, reads) = (vector(c, 13), vector(c, 17) | vector(c, 1));
    match (c.bits(11, 8), c.bit(4)) {
        (0b1001 | 0b1011.., _) => multiply(qd, reads),
        (0b0000 | 0b0010 | 0b0100, true) | (0b0101, _) => integer(2, qd, reads), // saturate, round
        _ => integer(1, qd, reads),
    }
}

/// Immediates, shifts by one, conversions and the other functions of one vector.
fn one_source(c: Code) -> Timing {
    let (qd, qm) = (vector(c, 13), vector(c, 1));
    match (c.bit(4), c.bits(11, 8)) {
        (true, _) if c.bits(21, 19) == 0 => integer(1, qd, 0),
        (true, 0b1100..) => multiply(qd, qm),
        (true, 0b0000) => integer(1, qd, qm),
        (true, 0b0101) if !c.bit(28) => integer(1, qd, qm),
        (true, _) => integer(2, qd, qm),
        (false, _) if c.bit(17) || (c.bit(16) && c.bit(10)) => multiply(qd, qm),
        (false, kind) => integer(if kind == 0b0111 { 2 } else { 1 }, qd, qm),
    }
}
