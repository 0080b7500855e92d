//! The operands of a compiled model: its inputs and outputs, and the values that they hold.

mod port;
mod readings;
mod scale;
mod value;

pub use port::{Port, Scaling, encode};
#[doc(hidden)]
pub use readings::{ChannelLine, encode_readings};
pub use value::{I64, Value};
