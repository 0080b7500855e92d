//! Messages as bytes on a wire.
//!
//! A frame is a sequence number and a message in postcard's format, then their CRC-32, all COBS
//! encoded, with a zero on each side. Whatever else lies between zeros is dropped, so noise costs
//! only the frames that it touches, and defmt's log can share the wire.

use postcard::ser_flavors::{Cobs, Slice, crc::CrcModifier};
use serde::{Deserialize, Serialize};

use crate::CRC;
use crate::protocol::{CHUNK, MAX_TARGETS};

/// The most bytes in a frame.
pub const MAX_FRAME: usize = CHUNK + 4 * MAX_TARGETS + 48;

/// Frames `message`. `None` if it is too long.
pub fn encode<'a>(
    sequence: u16,
    message: &impl Serialize,
    buffer: &'a mut [u8; MAX_FRAME],
) -> Option<&'a [u8]> {
    buffer[0] = 0;
    let flavor = CrcModifier::new(Cobs::try_new(Slice::new(&mut buffer[1..])).ok()?, CRC.digest());
    let len = postcard::serialize_with_flavor(&(sequence, message), flavor).ok()?.len();
    Some(&buffer[..=len])
}

/// A frame whose checksum is right.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// A reply has the number of its request.
    pub sequence: u16,
    /// The CRC-32 of the number and the message.
    pub checksum: u32,
    message: &'a [u8],
}

impl<'a> Frame<'a> {
    /// The message, if it is a `T`.
    pub fn message<T: Deserialize<'a>>(&self) -> Option<T> {
        postcard::from_bytes(self.message).ok()
    }
}

/// Finds the frames in a stream of bytes.
pub struct Decoder {
    buffer: [u8; MAX_FRAME],
    /// Bytes since the last zero, even those that did not fit.
    len: usize,
}

impl Decoder {
    /// A decoder between frames.
    pub const fn new() -> Self {
        Self { buffer: [0; MAX_FRAME], len: 0 }
    }

    /// Takes the next byte, and returns the frame that it ends.
    #[inline]
    pub fn feed(&mut self, byte: u8) -> Option<Frame<'_>> {
        if byte == 0 {
            return self.finish();
        }
        if let Some(place) = self.buffer.get_mut(self.len) {
            *place = byte;
        }
        self.len = self.len.saturating_add(1);
        None
    }

    fn finish(&mut self) -> Option<Frame<'_>> {
        let encoded = self.buffer.get_mut(..core::mem::take(&mut self.len))?;
        let len = cobs::decode_in_place(encoded).ok()?;
        let (body, checksum) = encoded.get(..len)?.split_last_chunk()?;
        let checksum = u32::from_le_bytes(*checksum);
        let (sequence, message) = postcard::take_from_bytes(body).ok()?;
        (CRC.checksum(body) == checksum).then_some(Frame { sequence, checksum, message })
    }
}

impl Default for Decoder {
    fn default() -> Self {
        Self::new()
    }
}
