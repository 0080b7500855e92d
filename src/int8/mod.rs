//! int8 layers, which round exactly as TFLite Micro does and use no floats.

mod multiplier;

pub use multiplier::Multiplier;
