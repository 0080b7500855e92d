//! A board's end of the protocol.

use core::ops::Range;

use embedded_storage::nor_flash::NorFlash;

use crate::frame::{self, Decoder, MAX_FRAME};
use crate::protocol::{
    Action, CHUNK, Firmware, Learning, Lesson, Refusal, Reply, Request, Status, VERSION, Values,
};
use crate::{CRC, Checkpoints};

/// The model that a [`Server`] serves. One that does not learn needs only the first four items.
pub trait Model {
    /// What it is.
    const FIRMWARE: Firmware;

    /// Visits each input tensor. A run or a step may overwrite them.
    fn inputs(&mut self, visit: impl FnMut(&mut [u8]));

    /// Runs the model, which has `learned` unless its weights are the built-in ones.
    fn run(&mut self, learned: bool);

    /// Visits each output of the last run.
    fn outputs(&mut self, learned: bool, visit: impl FnMut(&[u8]));

    /// All that learning changes.
    fn weights(&mut self) -> &mut [u8] {
        &mut []
    }

    /// Whether weights from outside are safe to use.
    fn weights_are_valid(&mut self) -> bool {
        false
    }

    /// Goes back to the built-in weights.
    fn forget(&mut self) {}

    /// Learns from the input, and returns the bytes of the loss.
    fn learn(&mut self, _lesson: Lesson) -> Result<[u8; 4], Refusal> {
        Err(Refusal::Unsupported)
    }

    /// Keeps the input in the replay buffer for good.
    fn remember(&mut self, _label: u16) -> Result<(), Refusal> {
        Err(Refusal::Unsupported)
    }

    /// Adds a class.
    fn add_class(&mut self, _name: &[u8]) -> Result<(), Refusal> {
        Err(Refusal::Unsupported)
    }

    /// Seeds random choices.
    fn seed(&mut self, _seed: u32) {}

    /// Empties the replay buffer.
    fn clear_replay(&mut self) {}

    /// Draws new weights.
    fn randomize(&mut self, _seed: u32) -> Result<(), Refusal> {
        Err(Refusal::Unsupported)
    }
}

/// What a board must do after a request.
#[derive(Clone, Copy, Debug)]
pub struct Response<'a> {
    /// Send these.
    pub bytes: &'a [u8],
    /// Then reset the processor, if this is set.
    pub reset: bool,
}

/// Answers requests. It never waits: the caller moves the bytes.
pub struct Server<M, F> {
    decoder: Decoder,
    reply: [u8; MAX_FRAME],
    reply_len: usize,
    /// The number and checksum of the request that `reply` answers.
    answered: Option<(u16, u32)>,
    session: Session<M, F>,
}

struct Session<M, F> {
    model: M,
    checkpoints: Option<Checkpoints<F>>,
    cycles: fn() -> u32,
    greeted: bool,
    learned: bool,
    /// Input bytes received.
    filled: usize,
    /// Weight bytes received, while the weights are part old and part new.
    pushed: Option<usize>,
}

impl<M: Model, F: NorFlash> Server<M, F> {
    /// Serves `model`, with the weights of its newest checkpoint in `flash` if there is one.
    /// `cycles` reads a counter that wraps.
    #[inline]
    pub fn new(mut model: M, flash: F, cycles: fn() -> u32) -> Self {
        // Flashing new built-in weights must not leave an older model's lessons in charge.
        let identity = (M::FIRMWARE.model, M::FIRMWARE.learning);
        let id = postcard::to_slice(&identity, &mut [0; 16]).map_or(0, |bytes| CRC.checksum(bytes));
        let checkpoints = Checkpoints::new(flash, id, model.weights().len()).ok();
        let (greeted, learned, filled, pushed) = (false, false, 0, None);
        let mut session = Session { model, checkpoints, cycles, greeted, learned, filled, pushed };
        session.restore();
        let (decoder, reply) = (Decoder::new(), [0; MAX_FRAME]);
        Self { decoder, reply, reply_len: 0, answered: None, session }
    }

    /// The model, for the board's own use between requests.
    pub fn model(&mut self) -> &mut M {
        self.session.abandon_push();
        self.session.filled = 0;
        &mut self.session.model
    }

    /// Whether the weights are no longer the built-in ones.
    pub fn has_learned(&self) -> bool {
        self.session.learned
    }

    /// Takes the next byte from the wire. If it ends a request, carries that out.
    pub fn receive(&mut self, byte: u8) -> Option<Response<'_>> {
        let frame = self.decoder.feed(byte)?;
        let request = frame.message();
        let identity = Some((frame.sequence, frame.checksum));
        if self.answered != identity || matches!(request, Some(Request::Hello { .. })) {
            let mut chunk = [0; CHUNK];
            let reply = request.ok_or(Refusal::Malformed);
            let reply = reply.and_then(|request| self.session.answer(request, &mut chunk));
            let reply = reply.unwrap_or_else(Reply::Refused);
            self.reply_len = frame::encode(frame.sequence, &reply, &mut self.reply)?.len();
            self.answered = identity;
        }
        let reset = self.session.greeted && matches!(request, Some(Request::Reset));
        Some(Response { bytes: &self.reply[..self.reply_len], reset })
    }
}

impl<M: Model, F: NorFlash> Session<M, F> {
    fn answer<'a>(&mut self, request: Request, chunk: &'a mut [u8]) -> Result<Reply<'a>, Refusal> {
        if !matches!(request, Request::WriteWeights { .. } | Request::Commit) {
            self.abandon_push();
        }
        match request {
            Request::Hello { version: VERSION } => {
                self.greeted = true;
                let (learned, weight_bytes) = (self.learned, self.model.weights().len() as u32);
                return Ok(Reply::Status(Status { firmware: M::FIRMWARE, learned, weight_bytes }));
            }
            Request::Hello { .. } => return Err(Refusal::Version),
            _ if !self.greeted => return Err(Refusal::Restarted),
            Request::Input { offset, values, then } => {
                self.fill(offset as usize, values)?;
                if let Some(action) = then {
                    return self.act(action, chunk);
                }
            }
            Request::ReadOutput(offset) => {
                return Ok(Reply::Bytes(self.read_output(offset as usize, chunk).0));
            }
            Request::ReadWeights(offset) => {
                let len = copy(self.model.weights(), offset as usize, chunk);
                return Ok(Reply::Bytes(&chunk[..len]));
            }
            Request::WriteWeights { offset, bytes } => {
                let (weights, received) = (self.model.weights(), self.pushed.unwrap_or(0));
                let part = next_part(weights.len(), received, offset as usize, bytes.len())?;
                self.pushed = Some(part.end);
                weights[part].copy_from_slice(bytes);
            }
            Request::Commit => self.commit()?,
            Request::AddClass(name) => {
                self.model.add_class(name)?;
                self.learned = true;
            }
            Request::Seed(seed) => self.model.seed(seed),
            Request::ClearReplay => self.model.clear_replay(),
            Request::Randomize(seed) => {
                self.model.randomize(seed)?;
                self.learned = true;
            }
            Request::Save if self.learned => {
                let checkpoints = self.checkpoints.as_mut().ok_or(Refusal::Flash)?;
                checkpoints.save(self.model.weights()).map_err(|_| Refusal::Flash)?;
            }
            Request::Forget => {
                if let Some(checkpoints) = &mut self.checkpoints {
                    checkpoints.clear().map_err(|_| Refusal::Flash)?;
                }
                self.restore();
            }
            Request::Save | Request::Reset => {}
        }
        Ok(Reply::Done)
    }

    fn fill(&mut self, offset: usize, values: Values) -> Result<(), Refusal> {
        match values {
            Values::Raw(bytes) => self.write_input(offset, bytes.len(), bytes.iter().copied()),
            // The guard is a constant, so other firmware links no floating-point code.
            Values::Levels { low, step, levels } if M::FIRMWARE.learning == Learning::Network => {
                let values = levels.iter().map(|&level| low + step * f32::from(level));
                self.write_input(offset, 4 * levels.len(), values.flat_map(f32::to_le_bytes))
            }
            Values::Levels { .. } => Err(Refusal::Unsupported),
        }
    }

    fn input_len(&mut self) -> usize {
        let mut len = 0;
        self.model.inputs(|input| len += input.len());
        len
    }

    fn write_input(
        &mut self,
        mut offset: usize,
        len: usize,
        mut bytes: impl Iterator<Item = u8>,
    ) -> Result<(), Refusal> {
        self.filled = next_part(self.input_len(), self.filled, offset, len)?.end;
        self.model.inputs(|input| {
            input.iter_mut().skip(offset).zip(&mut bytes).for_each(|(place, byte)| *place = byte);
            offset = offset.saturating_sub(input.len());
        });
        Ok(())
    }

    /// The outputs from `offset` on, as far as they fit in `chunk`, and their whole length.
    fn read_output<'a>(&mut self, offset: usize, chunk: &'a mut [u8]) -> (&'a [u8], usize) {
        let (mut copied, mut len) = (0, 0);
        self.model.outputs(self.learned, |output| {
            copied += copy(output, offset.saturating_sub(len), &mut chunk[copied..]);
            len += output.len();
        });
        (&chunk[..copied], len)
    }

    fn act<'a>(&mut self, action: Action, chunk: &'a mut [u8]) -> Result<Reply<'a>, Refusal> {
        if core::mem::take(&mut self.filled) != self.input_len() {
            return Err(Refusal::Malformed);
        }
        let start = (self.cycles)();
        match action {
            Action::Run => {
                self.model.run(self.learned);
                let cycles = (self.cycles)().wrapping_sub(start);
                let (bytes, len) = self.read_output(0, chunk);
                Ok(Reply::Answer { cycles, len: len as u32, bytes })
            }
            Action::Learn(lesson) => {
                let bits = self.model.learn(lesson)?;
                self.learned = true;
                Ok(Reply::Loss { cycles: (self.cycles)().wrapping_sub(start), bits })
            }
            Action::Remember(label) => self.model.remember(label).map(|()| Reply::Done),
        }
    }

    fn commit(&mut self) -> Result<(), Refusal> {
        let refusal = if self.pushed != Some(self.model.weights().len()) {
            Refusal::Malformed
        } else if !self.model.weights_are_valid() {
            Refusal::NotFinite
        } else {
            (self.pushed, self.learned) = (None, true);
            return Ok(());
        };
        self.abandon_push();
        Err(refusal)
    }

    /// There is no RAM for a second copy of the weights, so flash is what a push falls back on.
    fn abandon_push(&mut self) {
        if self.pushed.take().is_some() {
            self.restore();
        }
    }

    fn restore(&mut self) {
        let loaded = self.checkpoints.as_mut().map(|store| store.load(self.model.weights()));
        self.learned = matches!(loaded, Some(Ok(true))) && self.model.weights_are_valid();
        if !self.learned {
            self.model.forget();
        }
    }
}

/// The `len` bytes at `offset` of `whole`, if they start it afresh or follow those `received`.
fn next_part(
    whole: usize,
    received: usize,
    offset: usize,
    len: usize,
) -> Result<Range<usize>, Refusal> {
    let fits = (offset == 0 || offset == received) && offset + len <= whole;
    if fits { Ok(offset..offset + len) } else { Err(Refusal::Malformed) }
}

/// Copies as much of `source`, from `offset` on, as fits in `target`. Returns how much.
fn copy(source: &[u8], offset: usize, target: &mut [u8]) -> usize {
    let source = source.get(offset..).unwrap_or_default();
    let len = source.len().min(target.len());
    target[..len].copy_from_slice(&source[..len]);
    len
}
