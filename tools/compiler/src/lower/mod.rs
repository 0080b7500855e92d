//! What operators are lowered to: calls of the core's steps, and the ones that many have in common.

pub mod broadcast;
pub mod call;
pub mod copy;
pub mod loops;
pub mod spell;
pub mod table;
