//! What a computer asks of a board, and what the board replies.
//!
//! The computer sends one [`Request`] and waits for its [`Reply`]. If none comes it sends the same
//! frame again, and a board that has already done the work only repeats its reply.

use serde::{Deserialize, Serialize};

/// Changes whenever a message does.
pub const VERSION: u8 = 1;
/// The speed of every board's UART, with 8 data bits, no parity and 1 stop bit.
pub const BAUD: u32 = 115_200;
/// The most bytes of a tensor or of weights in one message.
pub const CHUNK: usize = 256;
/// The most values in [`Target::Values`].
pub const MAX_TARGETS: usize = 16;
/// The most bytes in the name of an added class.
pub const NAME_BYTES: usize = 32;

/// From the computer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request<'a> {
    /// Starts a conversation. Gets [`Reply::Status`].
    Hello {
        /// The computer's [`VERSION`].
        version: u8,
    },
    /// The next part of an input.
    Input {
        /// The bytes of the input tensor that have been filled so far.
        offset: u32,
        /// The part.
        #[serde(borrow)]
        values: Values<'a>,
        /// What to do with the input, if this part ends it.
        then: Option<Action<'a>>,
    },
    /// The last answer's output, from this byte on. Gets [`Reply::Bytes`].
    ReadOutput(u32),
    /// The weights, from this byte on. Gets [`Reply::Bytes`].
    ReadWeights(u32),
    /// The next part of new weights. Unless [`Commit`](Self::Commit) follows the last part, the
    /// board goes back to the weights in its flash.
    WriteWeights {
        /// The bytes sent so far.
        offset: u32,
        /// The part.
        bytes: &'a [u8],
    },
    /// Checks the new weights and starts to use them.
    Commit,
    /// Gives the head one more class, with this name.
    AddClass(&'a [u8]),
    /// Seeds the board's random choices.
    Seed(u32),
    /// Empties the replay buffer.
    ClearReplay,
    /// Gives a network new random weights from this seed.
    Randomize(u32),
    /// Writes a checkpoint.
    Save,
    /// Goes back to the built-in weights, now and after a reset.
    Forget,
    /// Resets the processor.
    Reset,
}

/// Part of an input tensor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Values<'a> {
    /// The tensor's own bytes.
    Raw(&'a [u8]),
    /// For [`Learning::Network`], a quarter of the size: each `f32` is `low + step * level`.
    Levels {
        /// The value of level 0.
        low: f32,
        /// The distance between levels.
        step: f32,
        /// One for each value.
        levels: &'a [u8],
    },
}

/// What to do with an input.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action<'a> {
    /// Run the model. Gets [`Reply::Answer`].
    Run,
    /// Take a training step. Gets [`Reply::Loss`].
    Learn(#[serde(borrow)] Lesson<'a>),
    /// Keep it in the replay buffer for good, with this label.
    Remember(u16),
}

/// How to learn from an input.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lesson<'a> {
    /// The right answer.
    #[serde(borrow)]
    pub target: Target<'a>,
    /// The learning rate: times 2^24 for a head, and the bits of an `f32` for a network.
    pub rate: u32,
    /// Label smoothing, in percent.
    pub smoothing: u8,
    /// Further steps for a head to take, on examples from its replay buffer.
    pub replays: u8,
}

/// A right answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target<'a> {
    /// A label.
    Class(u16),
    /// A little-endian `f32` for each output.
    Values(&'a [u8]),
}

/// From the board.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply<'a> {
    /// The request was not carried out.
    Refused(Refusal),
    /// The request was carried out.
    Done,
    /// What the board holds.
    Status(Status),
    /// The model's outputs, back to back. A head that has learned gives its scores instead.
    Answer {
        /// The processor's cycles for the run.
        cycles: u32,
        /// The bytes in the whole output.
        len: u32,
        /// The first of them.
        bytes: &'a [u8],
    },
    /// A step was taken.
    Loss {
        /// The processor's cycles for the step and its replays.
        cycles: u32,
        /// The loss before the step, in the type of the weights.
        bits: [u8; 4],
    },
    /// Part of the output or of the weights.
    Bytes(&'a [u8]),
}

/// What a board holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    /// What was flashed.
    pub firmware: Firmware,
    /// Whether the weights are no longer the built-in ones.
    pub learned: bool,
    /// The bytes in the weights.
    pub weight_bytes: u32,
}

/// The facts about a firmware that never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Firmware {
    /// The fingerprint of all in the model that learning cannot change.
    pub architecture: u32,
    /// The fingerprint of the whole model, with its built-in weights.
    pub model: u32,
    /// How it learns.
    pub learning: Learning,
    /// The examples that the replay buffer can hold.
    pub replay: u16,
}

/// How a firmware learns, and so what its weights are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Learning {
    /// It does not, and has no weights to send.
    Nothing,
    /// A head on frozen int8 layers. The weights are a zero-padded name of [`NAME_BYTES`] for each
    /// spare class, then the head's state.
    Head {
        /// Whether the head is `i32` and not `f32`.
        integer: bool,
        /// The classes of the built-in model.
        classes: u16,
        /// The classes that can be added.
        spare: u16,
    },
    /// Every layer of an `f32` network. The weights are its parameters.
    Network,
}

/// Why a board did not carry out a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    /// The two ends have different [`VERSION`]s.
    #[error("its firmware is from another version of thumbnet; flash it again")]
    Version,
    /// No [`Request::Hello`] has come since the board started.
    #[error("it has restarted, and has the weights that it last saved")]
    Restarted,
    /// The request makes no sense, or its parts are the wrong size or out of order.
    #[error("the request does not fit its model")]
    Malformed,
    /// This firmware does not learn in that way.
    #[error("its firmware cannot learn that")]
    Unsupported,
    /// An input, a loss or a weight is out of range. No such weight was kept.
    #[error("a value is not finite or is out of range; the learning rate may be too high")]
    NotFinite,
    /// There is no room for another class.
    #[error("it has no room for another class")]
    Full,
    /// The checkpoint could not be written.
    #[error("its flash could not be written")]
    Flash,
}
