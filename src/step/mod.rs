//! What generated code calls. None of it is stable: `thumbnet-build` must be of the same version.
//!
//! A [`Step`] is a constant that describes some work. The compiler builds the same value twice, as
//! source for firmware and in memory for the host. Where its tensors lie is not part of it: a
//! [`Frame`] brings those, so that an output may overlap an input.
//!
//! No step panics: one whose tensors do not fit stops early. Integer steps use no floats, and round
//! as TFLite Micro does.

mod arg_max;
mod arithmetic;
mod bilinear;
mod binary;
mod cadence;
mod choose;
mod conv;
mod convert;
mod copy;
mod dense;
mod frame;
mod gather;
mod int16;
mod map;
mod matmul;
mod normalize;
mod pairs;
mod pool;
mod real_conv;
mod real_pool;
mod real_softmax;
mod recurrent;
mod reduce;
mod requantize;
mod running_mean;
mod scale_channels;
mod slices;
mod softmax;
mod turn;
mod walk;

pub use arg_max::ArgMax;
pub use arithmetic::{Arithmetic, Product, Rescale, Sum, Term};
pub use bilinear::Bilinear;
pub use binary::Binary;
pub use cadence::{Cadence, Due, Position};
pub use choose::{Compare, Relation, Select};
pub use conv::PortableConv;
pub use convert::{Dequantize, Integer, Quantize};
pub use copy::Move;
pub use dense::PlainDense;
pub use frame::{Frame, Operand, Step, call};
pub use gather::Gather;
pub use int16::*;
pub use map::{Lookup, Map};
pub use matmul::{MatMul, Products, RealMatMul};
pub use normalize::{L2Normalize, LayerNormalize, RealNormalize};
pub use pairs::*;
pub use pool::{AveragePool, MaxPool};
pub use real_conv::{RealConv, RealDense};
pub use real_pool::RealPool;
pub use real_softmax::RealSoftmax;
pub use recurrent::*;
pub use reduce::{Fold, Mean, RealReduce, Reduction};
pub use requantize::Requantize;
pub use running_mean::RunningMean;
pub use scale_channels::ScaleChannels;
pub use slices::{CALL_CYCLES, Cursor, Task, in_slices};
pub use softmax::{LogSoftmax, Softmax, SoftmaxToInt16};
pub use turn::{Blank, Put, Sweep, Take, collect};
pub use walk::Loop;

pub use crate::kernel::Backend;
pub use crate::kernel::elementwise::Combine;
pub use crate::kernel::float::vectorised;
pub use crate::kernel::int16::curve;
pub use crate::kernel::int16::finish::{Finish, Precision};
pub use crate::kernel::int16::matrix::{Interleave, Matrix};
pub use crate::kernel::memory::Aligned;
#[cfg(not(target_os = "none"))]
pub use crate::kernel::vector;

/// The integer kernels for Cortex-M: how the compiler plans a layer, and how it spells the plan.
pub mod thumb {
    pub use crate::kernel::thumb::plan;
    #[cfg(thumb)]
    pub use crate::kernel::thumb::tiled::Tiled;
    pub use crate::kernel::thumb::types::*;
}

/// The same for the int8 kernels for Helium.
pub mod helium {
    #[cfg(helium)]
    pub use crate::kernel::helium::layer::HeliumLayer;
    pub use crate::kernel::helium::plan;
    pub use crate::kernel::helium::types::*;
}

/// The names that the source of a compiled model uses.
pub mod prelude {
    pub use super::Interleave::*;
    pub use super::Operand::{Flash, InArena, InState};
    pub use super::Precision::*;
    #[cfg(helium)]
    pub use super::helium::{Channelwise, Gathered, HeliumLayer, HeliumPlan, OnePixel, TwoPixels};
    pub use super::thumb::*;
    pub use super::*;
    pub use crate::int8::{ConvSpec, Multiplier, Placement, Quantization};
    pub use crate::op::{ChannelLine, I64, Port, Scaling, encode, encode_readings};
    pub use crate::unary::{Clamp, Unary};
    pub use crate::window::Sharing::*;
    pub use crate::window::{Axis, Convolution, Shape, Window};
}
