//! A board's end of the protocol.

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

    /// The input tensors. A run or a step may overwrite them.
    fn input(&mut self) -> &mut [u8];

    /// Runs the model, which has `learned` unless its weights are the built-in ones.
    fn run(&mut self, learned: bool);

    /// The bytes of the last run's output.
    fn output(&mut self, learned: bool) -> impl Iterator<Item = u8>;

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

    /// Empties the replay buffer and seeds random choices.
    fn seed(&mut self, _seed: u32) {}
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
                let output = self.model.output(self.learned).skip(offset as usize);
                return Ok(Reply::Bytes(collect(output, chunk)));
            }
            Request::ReadWeights(offset) => {
                let weights = self.model.weights().iter().skip(offset as usize);
                return Ok(Reply::Bytes(collect(weights.copied(), chunk)));
            }
            Request::WriteWeights { offset, bytes } => {
                let received = self.pushed.unwrap_or(0);
                let part = next_part(self.model.weights(), received, offset as usize, bytes.len())?;
                part.copy_from_slice(bytes);
                self.pushed = Some(offset as usize + bytes.len());
            }
            Request::Commit => self.commit()?,
            Request::AddClass(name) => {
                self.model.add_class(name)?;
                self.learned = true;
            }
            Request::Seed(seed) => self.model.seed(seed),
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
        let input = self.model.input();
        let len = match values {
            Values::Raw(bytes) => {
                next_part(input, self.filled, offset, bytes.len())?.copy_from_slice(bytes);
                bytes.len()
            }
            // The guard is a constant, so other firmware links no floating-point code.
            Values::Levels { low, step, levels } if M::FIRMWARE.learning == Learning::Network => {
                let part = next_part(input, self.filled, offset, 4 * levels.len())?;
                for (value, &level) in part.as_chunks_mut().0.iter_mut().zip(levels) {
                    *value = (low + step * f32::from(level)).to_le_bytes();
                }
                part.len()
            }
            Values::Levels { .. } => return Err(Refusal::Unsupported),
        };
        self.filled = offset + len;
        Ok(())
    }

    fn act<'a>(&mut self, action: Action, chunk: &'a mut [u8]) -> Result<Reply<'a>, Refusal> {
        if core::mem::take(&mut self.filled) != self.model.input().len() {
            return Err(Refusal::Malformed);
        }
        let start = (self.cycles)();
        match action {
            Action::Run => {
                self.model.run(self.learned);
                let cycles = (self.cycles)().wrapping_sub(start);
                let len = self.model.output(self.learned).count() as u32;
                let bytes = collect(self.model.output(self.learned), chunk);
                Ok(Reply::Answer { cycles, len, bytes })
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

/// The `len` bytes at `offset`, if they start `whole` afresh or follow those `received`.
fn next_part(
    whole: &mut [u8],
    received: usize,
    offset: usize,
    len: usize,
) -> Result<&mut [u8], Refusal> {
    let rest = whole.get_mut(offset..).filter(|_| offset == 0 || offset == received);
    rest.and_then(|rest| rest.get_mut(..len)).ok_or(Refusal::Malformed)
}

/// As many of `bytes` as fit in `chunk`.
fn collect(bytes: impl Iterator<Item = u8>, chunk: &mut [u8]) -> &[u8] {
    let len = chunk.iter_mut().zip(bytes).map(|(place, byte)| *place = byte).count();
    &chunk[..len]
}
