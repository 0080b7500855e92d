use cortex_m::interrupt::InterruptNumber;
use cortex_m::peripheral::NVIC;
use embedded_hal_nb::{nb, serial};
use embedded_io::{ErrorKind, ErrorType, Read, ReadReady, Write};

/// Makes an `embedded-io` port of an `embedded-hal-nb` one.
pub struct Blocking<S> {
    port: S,
    received: Option<u8>,
}

impl<S> Blocking<S> {
    /// Wraps `port`.
    pub fn new(port: S) -> Self {
        Self { port, received: None }
    }
}

impl<S> ErrorType for Blocking<S> {
    type Error = ErrorKind;
}

impl<S: serial::Read> ReadReady for Blocking<S> {
    fn read_ready(&mut self) -> Result<bool, ErrorKind> {
        match self.received.map_or_else(|| self.port.read(), Ok) {
            Ok(byte) => self.received = Some(byte),
            Err(nb::Error::WouldBlock) => {}
            Err(nb::Error::Other(_)) => return Err(ErrorKind::InvalidData),
        }
        Ok(self.received.is_some())
    }
}

impl<S: serial::Read> Read for Blocking<S> {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, ErrorKind> {
        let Some(byte) = bytes.first_mut() else { return Ok(0) };
        while !self.read_ready()? {}
        *byte = self.received.take().unwrap_or(0);
        Ok(1)
    }
}

impl<S: serial::Write> Write for Blocking<S> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        let Some(&byte) = bytes.first() else { return Ok(0) };
        nb::block!(self.port.write(byte)).map(|()| 1).map_err(|_| ErrorKind::Other)
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        nb::block!(self.port.flush()).map_err(|_| ErrorKind::Other)
    }
}

/// A port whose reads wait with the core asleep.
pub struct Sleeping<S, I> {
    /// The port, set to raise `interrupt` while it holds a byte.
    pub port: S,
    /// It only wakes the core, and needs no handler.
    pub interrupt: I,
}

impl<S: ErrorType, I> ErrorType for Sleeping<S, I> {
    type Error = S::Error;
}

impl<S: Read + ReadReady, I: InterruptNumber> Read for Sleeping<S, I> {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, S::Error> {
        while !bytes.is_empty() && !self.port.read_ready()? {
            cortex_m::interrupt::free(|_| {
                NVIC::unpend(self.interrupt);
                // SAFETY: it is masked again before interrupts are enabled, so it is never taken.
                unsafe { NVIC::unmask(self.interrupt) };
                let ready = self.port.read_ready();
                if let Ok(false) = ready {
                    cortex_m::asm::wfi();
                }
                NVIC::mask(self.interrupt);
                cortex_m::asm::dsb();
                cortex_m::asm::isb();
                ready
            })?;
        }
        self.port.read(bytes)
    }
}

impl<S: Write, I> Write for Sleeping<S, I> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, S::Error> {
        self.port.write(bytes)
    }

    fn flush(&mut self) -> Result<(), S::Error> {
        self.port.flush()
    }
}
