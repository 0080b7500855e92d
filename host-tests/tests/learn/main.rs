//! The trainable head, against a naive f64 one and on real digits.

mod digits;
mod head;
