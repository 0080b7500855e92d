//! The steps of a compiled model, other than int8 convolution.
//!
//! `thumbnet-build` turns a model into a list of these. Each step is a constant description with
//! a `run` method that takes one arena of words and the byte offsets of its tensors, so that an
//! output may overlap an input. Offsets are multiples of 4. The host runs the same steps from
//! descriptions that it builds at run time.
//!
//! No step panics: one whose tensors do not fit the arena stops early. int8 steps use no floats
//! and round as TFLite Micro does.
//!
//! ```
//! use thumbnet::op::MaxPool;
//! use thumbnet::window::{Axis, Shape, Window};
//!
//! const PAIRS: Window = Window { rows: Axis::POINT, columns: Axis::valid(2, 2) };
//! const POOL: MaxPool = MaxPool::new(Shape::new(1, 4, 1), PAIRS);
//! let mut arena = [0, u32::from_ne_bytes([3, 1, 4, 5])];
//! POOL.run(&mut arena, 4, 0);
//! assert_eq!(arena[0].to_ne_bytes()[..2], [3, 5]);
//! ```

mod arithmetic;
mod binary;
mod copy;
pub mod fixed;
mod pool;
mod port;
mod real;
mod reduce;
mod scale;
mod softmax;
mod walk;

pub use arithmetic::{Arithmetic, Product, Rescale, Sum, Term};
pub use binary::Binary;
pub use copy::{Lookup, Move};
pub use pool::{AveragePool, MaxPool, pool_output_lead};
pub use port::{Dequantize, Port, Quantize, Scaling, Value, encode};
pub use real::{Function, Map, RealConv, RealDense, RealPool, RealSoftmax};
pub use reduce::{Fold, Mean, RealReduce, Reduction};
pub use softmax::{LogSoftmax, Softmax};
pub use walk::{Loop, Operand};

pub use crate::kernel::vector::{Aligned, Combine};

/// The names that the source of a compiled model uses.
pub mod prelude {
    pub use super::*;
    pub use crate::int8::Multiplier;
    pub use crate::window::{Axis, Convolution, Shape, Sharing, Window};
}

/// Includes the module that `build.rs` emitted under this name.
///
/// After `include_model!("kws")`, `kws::run(&mut kws::Arena::new())` runs the model.
#[macro_export]
macro_rules! include_model {
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
    };
}
