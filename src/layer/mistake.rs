//! What can be wrong with a list of layers, in words that a compiler can print.

use crate::window::{MAX_VALUES, Misfit, Shape};

/// A layer that cannot follow those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Mistake {
    /// Its place in the list, from zero.
    pub index: usize,
    /// The shape that it would read.
    pub input: Shape,
    /// What is wrong.
    pub problem: Problem,
}

/// The kinds of [`Mistake`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Problem {
    /// Its sizes do not work together.
    Geometry(Misfit),
    /// The share to drop is negative, or everything.
    Dropout,
    /// An option breaks this rule.
    Misplaced(&'static str),
}

impl Mistake {
    /// Says what is wrong with the layer that the user wrote as `name`.
    pub const fn message(&self, name: &str) -> Message {
        let start = Message::EMPTY.fill("layer {}, `", &[self.index + 1]).text(name).text("`: ");
        match self.problem {
            Problem::Geometry(misfit) => start.misfit(misfit, self.input),
            Problem::Dropout => start.text("dropout must be from 0% to under 100%"),
            Problem::Misplaced(rule) => start.text(rule),
        }
    }
}

/// Text that is built in a constant. What does not fit is left off.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    bytes: [u8; 256],
    len: usize,
}

impl Message {
    /// No text.
    pub const EMPTY: Self = Self { bytes: [0; 256], len: 0 };

    /// Adds what is wrong with a layer that reads `input`.
    pub const fn misfit(self, misfit: Misfit, input: Shape) -> Self {
        let Shape { height, width, channels } = input;
        match misfit {
            Misfit::Window { height: rows, width: columns } => self.fill(
                "a {}x{} window does not fit its {}x{}x{} input",
                &[rows, columns, height, width, channels],
            ),
            Misfit::Groups { groups, maps } => self.fill(
                "{} channels and {} maps cannot be cut into {} equal groups",
                &[channels, maps, groups],
            ),
            Misfit::Zero(size) => self.text("its ").text(size).text(" is zero"),
            Misfit::TooLarge => {
                self.fill("it is past the limit of {} outputs or weights", &[MAX_VALUES])
            }
        }
    }

    /// The text.
    pub const fn as_str(&self) -> &str {
        let mut len = self.len;
        loop {
            match core::str::from_utf8(self.bytes.split_at(len).0) {
                Ok(text) => return text,
                Err(cut) => len = cut.valid_up_to(),
            }
        }
    }

    const fn byte(mut self, byte: u8) -> Self {
        if self.len < self.bytes.len() {
            self.bytes[self.len] = byte;
            self.len += 1;
        }
        self
    }

    const fn number(self, number: usize) -> Self {
        let tens = if number >= 10 { self.number(number / 10) } else { self };
        tens.byte(b'0' + (number % 10) as u8)
    }

    const fn text(self, text: &str) -> Self {
        self.fill(text, &[])
    }

    /// Appends `template` with each of `numbers` in place of a `{}`.
    const fn fill(mut self, template: &str, mut numbers: &[usize]) -> Self {
        let mut rest = template.as_bytes();
        loop {
            (self, rest, numbers) = match (rest, numbers) {
                ([b'{', b'}', rest @ ..], [number, others @ ..]) => {
                    (self.number(*number), rest, others)
                }
                ([byte, rest @ ..], _) => (self.byte(*byte), rest, numbers),
                ([], _) => return self,
            };
        }
    }
}
