//! Prints real values to three places, without the cost of formatting floats.

use thumbnet::op::Value;
use thumbnet_board::Write;

use crate::model;

pub fn print<W: Write>(serial: &mut W, output: &model::Output) -> Result<(), impl Sized> {
    write!(serial, "output:")?;
    for stored in output {
        let real = stored.to_real(model::OUTPUT.scale, model::OUTPUT.zero_point);
        let (sign, size) = (if real < 0.0 { "-" } else { "" }, real.abs() + 0.0005);
        let whole = size as u32;
        write!(serial, " {sign}{whole}.{:03}", ((size - whole as f32) * 1000.0) as u32)?;
    }
    write!(serial, "\r\n")
}
