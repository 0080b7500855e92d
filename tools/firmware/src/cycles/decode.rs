//! Decodes Thumb, following chapters A5 and A6 of the ARMv7-M Architecture Reference Manual.

use super::instruction::Term::{Constant, Scaled};
use super::instruction::{Access, Class, Data, FloatUnit, Instruction, LR, PC, Register, SP, Term};

/// Decodes the instruction that starts with `first`.
pub fn decode(first: u16, second: u16) -> Instruction {
    Code::wide(first, second)
        .map_or_else(|| Instruction { bytes: 2, ..narrow(Code(first.into())) }, wide)
}

/// An encoding. In a wide one, the first halfword is bits 31 to 16.
#[derive(Clone, Copy)]
pub struct Code(pub u32);

impl Code {
    /// The encoding that starts with `first`, if it is a wide one.
    pub fn wide(first: u16, second: u16) -> Option<Self> {
        (first >> 11 >= 0b11101).then_some(Self(u32::from(first) << 16 | u32::from(second)))
    }

    pub fn bits(self, high: u32, low: u32) -> u32 {
        self.0 >> low & ((2 << (high - low)) - 1)
    }

    pub fn bit(self, bit: u32) -> bool {
        self.bits(bit, bit) == 1
    }

    fn number(self, high: u32, low: u32) -> i32 {
        self.bits(high, low) as i32
    }

    /// One of r0 to r7.
    fn low(self, at: u32) -> Register {
        self.bits(at + 2, at) as Register
    }

    fn register(self, at: u32) -> Register {
        self.bits(at + 3, at) as Register
    }

    /// The bit of a single-precision register, whose number is split over two fields.
    fn float(self, at: u32, last_bit: u32) -> u32 {
        1 << (self.bits(at + 3, at) << 1 | self.bits(last_bit, last_bit))
    }
}

fn plain(class: Class) -> Instruction {
    Instruction { bytes: 4, class, results: 0, float_sources: 0 }
}

fn writing(result: Register, class: Class) -> Instruction {
    Instruction { results: 1 << result, ..plain(class) }
}

fn sum(result: Register, base: Option<Register>, term: Term) -> Instruction {
    writing(result, Class::Sum { base, term })
}

fn sign(negative: bool) -> i32 {
    if negative { -1 } else { 1 }
}

fn memory(class: fn(Access) -> Class, access: Access) -> Instruction {
    let loaded = access.data.registers().filter(|_| access.load);
    Instruction { results: loaded.fold(0, |bits, r| bits | 1 << r), ..plain(class(access)) }
}

fn one(load: bool, width: u32, register: Register, base: Register, offset: Term) -> Access {
    Access { load, base, offset, update: None, width, count: 1, data: Data::List(1 << register) }
}

/// A transfer of `count` words that start at the base or, if `down`, end at it.
fn block(
    load: bool,
    base: Register,
    count: u32,
    data: Data,
    down: bool,
    update: bool,
) -> Instruction {
    let step = sign(down) * 4 * count as i32;
    let (offset, update) = (Constant(step.min(0)), update.then_some(step));
    memory(Class::Multiple, Access { load, base, offset, update, width: 4, count, data })
}

fn list(load: bool, base: Register, registers: u32, down: bool, update: bool) -> Instruction {
    block(load, base, registers.count_ones(), Data::List(registers as u16), down, update)
}

/// The offset and the update that the P and W bits select.
fn indexing(offset: i32, before: bool, update: bool) -> (Term, Option<i32>) {
    (Constant(if before { offset } else { 0 }), update.then_some(offset))
}

fn narrow(c: Code) -> Instruction {
    let (rd, rn, rt) = (c.low(0), c.low(3), c.low(8));
    let (imm5, imm8, load) = (c.number(10, 6), c.number(7, 0), c.bit(11));
    let single = |access| memory(Class::Single, access);
    let at_offset = |width: u32| single(one(load, width, rd, rn, Constant(imm5 * width as i32)));
    match c.bits(15, 11) {
        0b00000 => sum(rd, None, Scaled(rn, 1 << imm5)),
        0b00001 | 0b00010 => writing(rd, Class::Arithmetic),
        0b00011 if c.bit(10) => sum(rd, Some(rn), Constant(sign(c.bit(9)) * c.number(8, 6))),
        0b00011 => sum(rd, Some(rn), Scaled(c.low(6), sign(c.bit(9)))),
        0b00100 => sum(rt, None, Constant(imm8)),
        0b00101 => plain(Class::Arithmetic), // cmp
        0b00110 | 0b00111 => sum(rt, Some(rt), Constant(sign(c.bit(11)) * imm8)),
        0b01000 if c.bit(10) => any_registers(c),
        0b01000 => match c.bits(9, 6) {
            0b1000 | 0b1010 | 0b1011 => plain(Class::Arithmetic), // tst, cmp, cmn
            0b1101 => writing(rd, Class::Multiply { accumulate: false }),
            _ => writing(rd, Class::Arithmetic),
        },
        0b01001 => single(one(true, 4, rt, PC, Constant(4 * imm8))),
        0b01010 | 0b01011 => {
            // str, strh, strb, ldrsb, ldr, ldrh, ldrb, ldrsh
            let width = [4, 2, 1, 1, 4, 2, 1, 2][c.low(9)];
            single(one(c.low(9) >= 3, width, rd, rn, Scaled(c.low(6), 1)))
        }
        0b01100 | 0b01101 => at_offset(4),
        0b01110 | 0b01111 => at_offset(1),
        0b10000 | 0b10001 => at_offset(2),
        0b10010 | 0b10011 => single(one(load, 4, rt, SP, Constant(4 * imm8))),
        0b10100 => sum(rt, Some(PC), Constant(4 * imm8)),
        0b10101 => sum(rt, Some(SP), Constant(4 * imm8)),
        0b10110 | 0b10111 => miscellaneous(c),
        0b11000 | 0b11001 => list(load, rt, c.bits(7, 0), false, true),
        _ => plain(Class::Control),
    }
}

/// The narrow instructions that reach r8 to r15.
fn any_registers(c: Code) -> Instruction {
    let (rd, rm) = (c.low(0) | usize::from(c.bit(7)) << 3, c.register(3));
    match (c.bits(9, 8), rd, rm) {
        (0b10, 9, 9) => plain(Class::Begin),
        (0b10, 10, 10) => plain(Class::End),
        (0b00, ..) => sum(rd, Some(rd), Scaled(rm, 1)),
        (0b01, ..) => plain(Class::Arithmetic), // cmp
        (0b10, ..) => sum(rd, None, Scaled(rm, 1)),
        _ => plain(Class::Control),
    }
}

fn miscellaneous(c: Code) -> Instruction {
    let and = |register: Register| c.bits(7, 0) | c.bits(8, 8) << register;
    match c.bits(11, 8) {
        0b0000 => sum(SP, Some(SP), Constant(sign(c.bit(7)) * 4 * c.number(6, 0))),
        0b0010 | 0b1010 => writing(c.low(0), Class::Arithmetic), // extend, reverse
        0b0100 | 0b0101 => list(false, SP, and(LR), true, true),
        0b1100 | 0b1101 => list(true, SP, and(PC), false, true),
        0b1111 if c.bits(3, 0) != 0 => plain(Class::IfThen(4 - c.bits(3, 0).trailing_zeros())),
        _ => plain(Class::Control),
    }
}

fn wide(c: Code) -> Instruction {
    let (rn, rt, rd, load) = (c.register(16), c.register(12), c.register(8), c.bit(20));
    match c.bits(28, 25) {
        0b0100 if !c.bit(22) => list(load, rn, c.bits(15, 0), c.bit(24), c.bit(21)),
        0b0100 if c.bit(24) || c.bit(21) => {
            let (offset, update) =
                indexing(sign(!c.bit(23)) * 4 * c.number(7, 0), c.bit(24), c.bit(21));
            let data = Data::Pair(rt, rd);
            memory(
                Class::Multiple,
                Access { load, base: rn, offset, update, width: 4, count: 2, data },
            )
        }
        0b0100 => writing(if load { rt } else { rd }, Class::TableOrExclusive),
        0b0101 => {
            let shift_left = (c.bits(5, 4) == 0).then(|| c.bits(14, 12) << 2 | c.bits(7, 6));
            data_processing(c, |sign| Some(Scaled(c.register(0), sign << shift_left?)))
        }
        0b1000..=0b1011 if c.bit(15) => plain(Class::Control),
        0b1000 | 0b1010 => {
            data_processing(c, |sign| Some(Constant(expand_immediate(c).wrapping_mul(sign))))
        }
        0b1001 | 0b1011 => {
            let imm16 = c.bits(19, 16) << 12 | imm12(c);
            match c.bits(24, 20) {
                0b00000 | 0b01010 => sum(rd, Some(rn), Constant(sign(c.bit(23)) * imm12(c) as i32)),
                0b00100 => sum(rd, None, Constant(imm16 as i32)),
                0b01100 => writing(rd, Class::TopHalf(imm16)),
                _ => writing(rd, Class::Arithmetic),
            }
        }
        0b1100 => load_or_store(c),
        0b1101 if !c.bit(24) => writing(rd, Class::Arithmetic),
        0b1101 if !c.bit(23) => writing(rd, Class::Multiply { accumulate: rt != PC }),
        0b1101 if c.bits(7, 4) == 0b1111 => writing(rd, Class::Divide),
        0b1101 => Instruction {
            results: 1 << rt | 1 << rd,
            ..plain(Class::LongMultiply { accumulate: c.bit(22) })
        },
        0b0110 | 0b1110 => float_transfer(c),
        _ => float_processing(c),
    }
}

/// `operand` gives the second operand times a sign, if it is one that addresses use.
fn data_processing(c: Code, operand: impl Fn(i32) -> Option<Term>) -> Instruction {
    let (rn, rd) = (c.register(16), c.register(8));
    let (base, term) = match c.bits(24, 21) {
        _ if rd == PC => return plain(Class::Arithmetic), // tst, teq, cmn, cmp
        0b0010 if rn == PC => (None, operand(1)),
        0b1000 => (Some(rn), operand(1)),
        0b1101 => (Some(rn), operand(-1)),
        _ => (None, None),
    };
    term.map_or(writing(rd, Class::Arithmetic), |term| sum(rd, base, term))
}

fn imm12(c: Code) -> u32 {
    c.bits(26, 26) << 11 | c.bits(14, 12) << 8 | c.bits(7, 0)
}

/// The manual's `ThumbExpandImm`.
fn expand_immediate(c: Code) -> i32 {
    let (code, byte) = (imm12(c), c.bits(7, 0));
    let value = match [1, 0x0001_0001, 0x0100_0100, 0x0101_0101].get(code as usize >> 8) {
        Some(pattern) => byte * pattern,
        None => (byte | 0x80).rotate_right(code >> 7),
    };
    value as i32
}

fn load_or_store(c: Code) -> Instruction {
    let base = c.register(16);
    let (offset, update) = if base == PC || c.bit(23) {
        (Constant(sign(!c.bit(23)) * c.number(11, 0)), None)
    } else if c.bit(11) {
        indexing(sign(!c.bit(9)) * c.number(7, 0), c.bit(10), c.bit(8))
    } else {
        (Scaled(c.register(0), 1 << c.bits(5, 4)), None)
    };
    let access = one(c.bit(20), 1 << c.bits(22, 21), c.register(12), base, offset);
    memory(Class::Single, Access { update, ..access })
}

fn float_transfer(c: Code) -> Instruction {
    let (base, load, up, update) = (c.register(16), c.bit(20), c.bit(23), c.bit(21));
    if c.bits(24, 21) == 0b0010 {
        let results = if load { 1 << base | 1 << c.register(12) } else { 0 };
        return Instruction { results, ..plain(Class::FloatMove(2)) };
    }
    if update || !c.bit(24) {
        return block(load, base, c.bits(7, 0), Data::Float, !up, update);
    }
    let (offset, count) = (Constant(sign(!up) * 4 * c.number(7, 0)), 1 + c.bits(8, 8));
    let access = Access { load, base, offset, update: None, width: 4, count, data: Data::Float };
    let float_sources = if load { 0 } else { c.float(12, 22) };
    Instruction { float_sources, ..memory(Class::Single, access) }
}

fn float_processing(c: Code) -> Instruction {
    let (sd, sn, sm) = (c.float(12, 22), c.float(16, 7), c.float(0, 5));
    let arithmetic = |unit| Class::Float { unit, result: sd };
    let moved = Class::FloatMove(1);
    if c.bit(4) {
        let to_core = Instruction { float_sources: sn, ..writing(c.register(12), moved) };
        return if c.bit(20) { to_core } else { plain(moved) };
    }
    let (class, float_sources) = match (c.bit(23), c.bits(21, 20)) {
        _ if c.bit(28) => (moved, sn | sm), // ARMv8-M: select, minimum, maximum, round
        (false, 0b00 | 0b01) | (true, 0b01 | 0b10) => {
            (arithmetic(FloatUnit::MultiplyAccumulate), sn | sm)
        }
        (false, _) => (arithmetic(FloatUnit::Simple), sn | sm),
        (true, 0b00) => (arithmetic(FloatUnit::Iterative), sn | sm),
        _ if !c.bit(6) => (moved, 0), // a constant
        _ => match c.bits(19, 16) {
            0b0001 if c.bit(7) => (arithmetic(FloatUnit::Iterative), sm),
            0b0000 | 0b0001 | 0b0100 | 0b0101 => (moved, sm), // move, abs, negate, compare
            _ => (arithmetic(FloatUnit::Simple), sm),
        },
    };
    Instruction { float_sources, ..plain(class) }
}
