//! As much about an instruction as pricing it needs.

/// A core register's number.
pub type Register = usize;
pub const SP: Register = 13;
pub const LR: Register = 14;
pub const PC: Register = 15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction {
    /// 2 or 4.
    pub bytes: u32,
    pub class: Class,
    /// The core registers that receive a result, a bit each. An updated base is not among them.
    pub results: u16,
    /// The single-precision registers that it consumes, a bit each.
    pub float_sources: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// `mov r9, r9`, which opens a region.
    Begin,
    /// `mov r10, r10`, which closes it.
    End,
    /// Arithmetic whose result may be an address: `base + term`.
    Sum {
        base: Option<Register>,
        term: Term,
    },
    /// `movt`.
    TopHalf(u32),
    /// Any other data processing.
    Arithmetic,
    Multiply {
        accumulate: bool,
    },
    LongMultiply {
        accumulate: bool,
    },
    Divide,
    /// A branch, a hint or a barrier.
    Control,
    /// `it`, with the number of instructions that it governs.
    IfThen(u32),
    /// A load or store of one register.
    Single(Access),
    /// A load or store of a list or a pair of registers.
    Multiple(Access),
    /// `tbb`, `tbh` or an exclusive access.
    TableOrExclusive,
    /// Floating-point arithmetic, with the bit of the register that it writes.
    Float {
        unit: FloatUnit,
        result: u32,
    },
    /// A floating-point move, comparison or change of sign, of this many registers.
    FloatMove(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FloatUnit {
    /// Add, subtract, multiply or convert.
    Simple,
    MultiplyAccumulate,
    /// Divide or square root.
    Iterative,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    Constant(i32),
    /// A register times a power of two, or its negative.
    Scaled(Register, i32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Access {
    pub load: bool,
    pub base: Register,
    /// From the base to the lowest address.
    pub offset: Term,
    /// What is added to the base afterwards.
    pub update: Option<i32>,
    /// The bytes in each transfer.
    pub width: u32,
    /// The number of transfers.
    pub count: u32,
    pub data: Data,
}

/// The registers that an [`Access`] moves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    /// A bit each, the lowest at the lowest address.
    List(u16),
    Pair(Register, Register),
    Float,
}

impl Instruction {
    pub fn access(&self) -> Option<&Access> {
        match &self.class {
            Class::Single(access) | Class::Multiple(access) => Some(access),
            _ => None,
        }
    }
}

impl Access {
    /// The registers that form the address, a bit each.
    pub fn address_registers(&self) -> u16 {
        match self.offset {
            Term::Constant(_) => 1 << self.base,
            Term::Scaled(index, _) => 1 << self.base | 1 << index,
        }
    }
}

impl Data {
    /// The core registers in address order.
    pub fn registers(self) -> impl Iterator<Item = Register> {
        let mut rest = self;
        std::iter::from_fn(move || {
            let (next, after) = match rest {
                Self::List(0) | Self::Float => return None,
                Self::List(bits) => (bits.trailing_zeros() as usize, bits & (bits - 1)),
                Self::Pair(first, second) => (first, 1 << second),
            };
            rest = Self::List(after);
            Some(next)
        })
    }
}
