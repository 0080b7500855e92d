use embedded_hal_nb::{nb::block, serial};
use embedded_io::{ErrorKind, ErrorType, Read, Write};

/// Makes an `embedded-io` port of an `embedded-hal-nb` one.
pub struct Blocking<S>(pub S);

impl<S> ErrorType for Blocking<S> {
    type Error = ErrorKind;
}

impl<S: serial::Read> Read for Blocking<S> {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, ErrorKind> {
        let Some(byte) = bytes.first_mut() else { return Ok(0) };
        *byte = block!(self.0.read()).map_err(|_| ErrorKind::InvalidData)?;
        Ok(1)
    }
}

impl<S: serial::Write> Write for Blocking<S> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        let Some(&byte) = bytes.first() else { return Ok(0) };
        block!(self.0.write(byte)).map(|()| 1).map_err(|_| ErrorKind::Other)
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        block!(self.0.flush()).map_err(|_| ErrorKind::Other)
    }
}
