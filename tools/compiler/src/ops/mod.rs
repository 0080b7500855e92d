//! The operators, one to a file. [`Operator`] lists what each must say of itself.
//!
//! Functions of one value are all [`Op::Unary`], and their files are in the core's `unary`.

mod arg_max;
mod binary;
mod binary_int16;
mod compare;
mod concat;
mod conv;
mod convert;
mod gather;
pub(crate) mod keep;
mod loops;
mod lstm;
mod matmul;
mod normalize;
pub(crate) mod operator;
mod pad;
mod pool;
mod recurrent;
mod reduce;
mod reshape;
mod resize;
mod select;
mod slice;
mod softmax;
mod svdf;
mod tile;
mod transpose;
mod unary;

use serde::{Deserialize, Serialize};
use thumbnet::unary::{Clamp, Unary};

pub use arg_max::ArgMax;
pub use binary::{Binary, BinaryKind};
pub use compare::{Compare, Relation};
pub use concat::Concat;
pub use conv::{Conv, Parameters};
pub use gather::Gather;
pub use loops::{LoopEnd, LoopStart, Stack};
pub use lstm::Lstm;
pub use normalize::{Normalize, NormalizeKind};
use operator::Operator;
pub use pad::Pad;
pub use pool::{Pool, PoolKind};
pub use reduce::{Reduce, ReduceKind};
pub use resize::{Resize, Sampling};
pub use slice::Slice;
pub use softmax::Softmax;
pub use svdf::Svdf;
pub use tile::Tile;
pub use transpose::Transpose;

/// Makes [`Op`] from lines of `Variant(Settings)`, then of `Variant = Operator` for those with none.
macro_rules! operators {
    ($($(#[$doc:meta])* $variant:ident($settings:ty),)+ ; $($(#[$plain_doc:meta])* $plain:ident = $operator:path,)+) => {
        /// What a node does. Quantized forms are TFLite Micro's, bit for bit.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Op {
            $($(#[$doc])* $variant($settings),)+
            $($(#[$plain_doc])* $plain,)+
        }

        impl Op {
            pub(crate) fn operator(&self) -> &dyn Operator {
                match self {
                    $(Self::$variant(operator) => operator,)+
                    $(Self::$plain => &$operator,)+
                }
            }
        }
    };
}

operators! {
    /// Starts each turn of a loop.
    LoopStart(LoopStart),
    /// Ends each turn of a loop.
    LoopEnd(LoopEnd),
    #[doc(hidden)]
    #[serde(skip)]
    Keep(keep::Keep),
    /// Dense, convolution, depthwise or local connection.
    Conv(Conv),
    /// The largest or the mean of each window.
    Pool(Pool),
    /// Collapses some axes.
    Reduce(Reduce),
    /// Arithmetic on two tensors.
    Binary(Binary),
    /// Joins its inputs.
    Concat(Concat),
    /// Surrounds the input with a constant.
    Pad(Pad),
    /// Keeps evenly spaced indices of one axis.
    Slice(Slice),
    /// Reorders the axes.
    Transpose(Transpose),
    /// Repeats the input along some axes.
    Tile(Tile),
    /// Picks along an axis, by a list of indices.
    Gather(Gather),
    /// Bilinear resizing.
    Resize(Resize),
    /// Compares two tensors.
    Compare(Compare),
    /// The index of the largest or smallest value along an axis.
    ArgMax(ArgMax),
    /// Brings each row of the last axis to a standard size.
    Normalize(Normalize),
    /// A function of each value.
    Unary(Unary),
    /// Probabilities along the last axis.
    Softmax(Softmax),
    /// An LSTM over whole sequences.
    Lstm(Lstm),
    /// A dense layer, and a filter over the history of each of its outputs.
    Svdf(Svdf),
    ;
    /// The logarithm of the softmax along the last axis.
    LogSoftmax = softmax::LogSoftmax,
    /// `[.., rows, depth]` times the transpose of `[.., columns, depth]`, with the rest broadcast.
    MatMul = matmul::MatMul,
    /// The second input where the first is true, and otherwise the third, all broadcast.
    Select = select::Select,
    /// The same bytes under another shape, or another scale and zero point.
    Reshape = reshape::Reshape,
    /// The same real values in another element type: quantize, dequantize or requantize.
    Convert = convert::Convert,
}

impl Op {
    /// A short name for listings and messages.
    pub fn name(&self) -> &'static str {
        self.operator().name()
    }

    /// The activation that is fused into it, if it can have one.
    pub(crate) fn clamp_mut(&mut self) -> Option<&mut Clamp> {
        match self {
            Self::Conv(Conv { clamp, .. })
            | Self::Pool(Pool { clamp, .. })
            | Self::Binary(Binary { clamp, .. }) => Some(clamp),
            _ => None,
        }
    }

    /// The shape of its first output, given one valid shape for each input.
    pub(crate) fn output_shape(&self, inputs: &[&[usize]]) -> crate::Result<Vec<usize>> {
        self.operator().shapes(inputs)?.swap_remove(0).into_sizes()
    }
}
