//! The computer's end of the protocol.

use std::boxed::Box;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::vec::Vec;

use crate::frame::{self, Decoder, MAX_FRAME};
use crate::protocol::{Action, CHUNK, Lesson, Refusal, Reply, Request, Status, VERSION, Values};

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The port failed or closed.
    #[error("the connection to the board was lost")]
    Lost(#[from] io::Error),
    /// No reply came, however often the request was sent.
    #[error("the board did not answer in {0:.0?}; is it connected, and has it been flashed?")]
    Silent(Duration),
    /// The board said no.
    #[error("the board refused: {0}")]
    Refused(Refusal),
    /// The reply is not one that the request can have.
    #[error("the board's reply does not fit the request")]
    Unexpected,
    /// The request does not fit in a frame.
    #[error("the request is too long for a frame")]
    TooLong,
}

/// How long to wait for a reply.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// Before the request is sent again.
    pub resend: Duration,
    /// In all.
    pub give_up: Duration,
}

impl Default for Patience {
    /// Enough for the slowest flash erase, or a large model on a slow core.
    fn default() -> Self {
        Self { resend: Duration::from_millis(500), give_up: Duration::from_secs(20) }
    }
}

/// The most bytes of output or weights to believe in: more than any board's RAM.
const MAX_BYTES: u32 = 1 << 24;

/// A connection to a board.
pub struct Link {
    writer: Box<dyn Write>,
    incoming: Receiver<io::Result<Vec<u8>>>,
    decoder: Decoder,
    sequence: u16,
    patience: Patience,
}

impl Link {
    /// Talks through the two halves of a serial port or a pair of pipes. Start with
    /// [`hello`](Self::hello).
    pub fn new(
        mut reader: impl Read + Send + 'static,
        writer: impl Write + 'static,
        patience: Patience,
    ) -> Self {
        // A pipe has no timeout, so a thread does the blocking reads.
        let (sender, incoming) = mpsc::sync_channel(64);
        std::thread::spawn(move || {
            let mut buffer = [0; MAX_FRAME];
            loop {
                let read = match reader.read(&mut buffer) {
                    Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
                    Ok(len) => Ok(buffer[..len].to_vec()),
                    Err(e) if matches!(e.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) => {
                        Ok(Vec::new())
                    }
                    Err(error) => Err(error),
                };
                let failed = read.is_err();
                if sender.send(read).is_err() || failed {
                    return;
                }
            }
        });
        Self { writer: Box::new(writer), incoming, decoder: Decoder::new(), sequence: 0, patience }
    }

    /// Greets the board, and asks what it holds.
    pub fn hello(&mut self) -> Result<Status, Error> {
        self.call(&Request::Hello { version: VERSION }, |reply| match reply {
            Reply::Status(status) => Some(status),
            _ => None,
        })
    }

    /// Sends a request whose reply is [`Reply::Done`].
    pub fn tell(&mut self, request: &Request) -> Result<(), Error> {
        self.call(request, |reply| (reply == Reply::Done).then_some(()))
    }

    /// Runs the model. Returns the output and the cycles taken.
    pub fn run(&mut self, input: Values) -> Result<(Vec<u8>, u32), Error> {
        let last = self.send_input(input, Action::Run)?;
        let (start, len, cycles) = self.call(&last, |reply| match reply {
            Reply::Answer { cycles, len, bytes } => Some((bytes.to_vec(), len, cycles)),
            _ => None,
        })?;
        Ok((self.read(start, len, Request::ReadOutput)?, cycles))
    }

    /// Takes a training step. Returns the bytes of the loss and the cycles taken.
    pub fn learn(&mut self, input: Values, lesson: Lesson) -> Result<([u8; 4], u32), Error> {
        let last = self.send_input(input, Action::Learn(lesson))?;
        self.call(&last, |reply| match reply {
            Reply::Loss { cycles, bits } => Some((bits, cycles)),
            _ => None,
        })
    }

    /// Puts an example in the replay buffer for good.
    pub fn remember(&mut self, input: Values, label: u16) -> Result<(), Error> {
        let last = self.send_input(input, Action::Remember(label))?;
        self.tell(&last)
    }

    /// The weights that the board is using.
    pub fn pull(&mut self) -> Result<Vec<u8>, Error> {
        let len = self.hello()?.weight_bytes;
        self.read(Vec::new(), len, Request::ReadWeights)
    }

    /// Replaces the weights in the board's RAM. [`Request::Save`] keeps them.
    pub fn push(&mut self, weights: &[u8]) -> Result<(), Error> {
        for (index, bytes) in weights.chunks(CHUNK).enumerate() {
            self.tell(&Request::WriteWeights { offset: (index * CHUNK) as u32, bytes })?;
        }
        self.tell(&Request::Commit)
    }

    /// Resets the board, and greets it again.
    pub fn reset(&mut self) -> Result<Status, Error> {
        match self.tell(&Request::Reset) {
            // The second is what a lost reply leads to.
            Ok(()) | Err(Error::Refused(Refusal::Restarted)) => self.hello(),
            Err(error) => Err(error),
        }
    }

    /// Sends all but the last part of `input`, and returns the request that ends it.
    fn send_input<'a>(
        &mut self,
        input: Values<'a>,
        action: Action<'a>,
    ) -> Result<Request<'a>, Error> {
        let (all, width) = match input {
            Values::Raw(bytes) => (bytes, 1),
            Values::Levels { levels, .. } => (levels, 4),
        };
        let request = |start: usize, then| {
            let part = &all[start..all.len().min(start + CHUNK)];
            let values = match input {
                Values::Raw(_) => Values::Raw(part),
                Values::Levels { low, step, .. } => Values::Levels { low, step, levels: part },
            };
            Request::Input { offset: (start * width) as u32, values, then }
        };
        let last = all.len().saturating_sub(1) / CHUNK * CHUNK;
        (0..last).step_by(CHUNK).try_for_each(|start| self.tell(&request(start, None)))?;
        Ok(request(last, Some(action)))
    }

    /// Asks for more until `bytes` is `len` long.
    fn read(
        &mut self,
        mut bytes: Vec<u8>,
        len: u32,
        request: fn(u32) -> Request<'static>,
    ) -> Result<Vec<u8>, Error> {
        while len <= MAX_BYTES && bytes.len() < len as usize {
            self.call(&request(bytes.len() as u32), |reply| match reply {
                Reply::Bytes(part @ [_, ..]) => {
                    bytes.extend_from_slice(part);
                    Some(())
                }
                _ => None,
            })?;
        }
        if bytes.len() == len as usize { Ok(bytes) } else { Err(Error::Unexpected) }
    }

    fn call<T>(
        &mut self,
        request: &Request,
        accept: impl FnOnce(Reply) -> Option<T>,
    ) -> Result<T, Error> {
        self.sequence = self.sequence.wrapping_add(1);
        let mut buffer = [0; MAX_FRAME];
        let bytes = frame::encode(self.sequence, request, &mut buffer).ok_or(Error::TooLong)?;
        let start = Instant::now();
        while start.elapsed() < self.patience.give_up {
            self.writer.write_all(bytes)?;
            let sent = Instant::now();
            while let Some(wait) = self.patience.resend.checked_sub(sent.elapsed()) {
                let received = match self.incoming.recv_timeout(wait) {
                    Ok(received) => received?,
                    Err(RecvTimeoutError::Timeout) => break,
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(Error::Lost(ErrorKind::BrokenPipe.into()));
                    }
                };
                for byte in received {
                    match self.decoder.feed(byte) {
                        Some(frame) if frame.sequence == self.sequence => {
                            return match frame.message() {
                                Some(Reply::Refused(refusal)) => Err(Error::Refused(refusal)),
                                reply => reply.and_then(accept).ok_or(Error::Unexpected),
                            };
                        }
                        _ => {}
                    }
                }
            }
        }
        Err(Error::Silent(self.patience.give_up))
    }
}
