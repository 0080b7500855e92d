//! The serial protocol and flash checkpoints of thumbnet boards.
//!
//! [`Checkpoints`] keeps any firmware's bytes through a power cut. [`device::Server`] is a board's
//! end of the [`protocol`], bytes in and bytes out; the `host` feature adds the computer's end.

#![no_std]

#[cfg(feature = "host")]
extern crate std;

pub mod checkpoint;
pub mod device;
pub mod frame;
#[cfg(feature = "host")]
pub mod host;
pub mod protocol;

pub use checkpoint::Checkpoints;

/// The CRC-32 of zlib and Ethernet.
static CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
