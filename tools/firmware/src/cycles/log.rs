//! Reads what QEMU writes under `-d in_asm,exec,cpu,nochain`.

use std::io::{self, BufRead};

#[derive(Debug, PartialEq)]
pub enum Event {
    /// A block runs from `first` to the instruction that holds the byte at `last`.
    Translated { first: u32, last: u32 },
    /// The block at r15 ran, starting with these registers.
    Entered([u32; 16]),
}

pub struct Log<R> {
    reader: R,
    line: String,
    /// An event is complete only when the next begins.
    pending: Option<Event>,
}

impl<R: BufRead> Log<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, line: String::new(), pending: None }
    }

    pub fn next_event(&mut self) -> io::Result<Option<Event>> {
        loop {
            self.line.clear();
            if self.reader.read_line(&mut self.line)? == 0 {
                return Ok(self.pending.take());
            }
            if let Some(event) = read_line(&self.line, &mut self.pending) {
                return Ok(Some(event));
            }
        }
    }
}

/// Adds a line to the pending event, or returns that event if the line starts another.
fn read_line(line: &str, pending: &mut Option<Event>) -> Option<Event> {
    let hex = |at: usize| u32::from_str_radix(line.get(at..at + 8)?, 16).ok();
    match (line.get(..2)?, &mut *pending) {
        ("Tr", _) => return pending.replace(Event::Entered([0; 16])),
        ("IN", _) => return pending.take(),
        // "Stopped execution of TB chain before ...": the block was announced but did not run.
        ("St", _) => *pending = None,
        // "R04=00000000 R05=00000000 R06=00000000 R07=00000000"
        ("R0" | "R1", Some(Event::Entered(registers))) => {
            let first: usize = line.get(1..3)?.parse().ok()?;
            for (column, register) in registers.get_mut(first..first + 4)?.iter_mut().enumerate() {
                *register = hex(13 * column + 4)?;
            }
        }
        // "0x00000040:  4668  mov r0, sp"
        ("0x", Some(Event::Translated { last, .. })) => *last = hex(2)?,
        // One before the start, so that a dump of bytes can be counted on from it.
        ("0x", None) if line[2..].split_whitespace().count() == 1 => {
            *pending = Some(Event::Translated { first: hex(2)?, last: hex(2)? - 1 });
        }
        ("0x", None) => *pending = Some(Event::Translated { first: hex(2)?, last: hex(2)? }),
        // "OBJD-T: 6846...", where QEMU was built without a disassembler.
        ("OB", Some(Event::Translated { last, .. })) => {
            *last += line.split_whitespace().nth(1)?.len() as u32 / 2;
        }
        _ => {}
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &str = "\
Trace 0: 0x7f3c00000100 [00800400/00000040/00000110/ff000200] run
R00=00000000 R01=00000001 R02=00000002 R03=00000003
R04=00000004 R05=00000005 R06=00000006 R07=00000007
R08=00000008 R09=00000009 R10=0000000a R11=0000000b
R12=0000000c R13=0000000d R14=0000000e R15=0000000f
XPSR=41000000 -Z-- T priv-thread
";

    fn events(text: &str) -> Vec<Event> {
        let mut log = Log::new(text.as_bytes());
        std::iter::from_fn(|| log.next_event().unwrap()).collect()
    }

    #[test]
    fn blocks_are_read_with_and_without_a_disassembler() {
        let listed = "IN: run\n0x00000040:  4668  mov r0, sp\n0x00000042:  4770  bx lr\n\n";
        let dumped = "IN: run\n0x00000040:  \nOBJD-T: 68467047\n\n";
        for (text, last) in [(listed, 0x42), (dumped, 0x43)] {
            let entered = Event::Entered(std::array::from_fn(|register| register as u32));
            let expected = [Event::Translated { first: 0x40, last }, entered];
            assert_eq!(events(&format!("----------------\n{text}{ENTRY}")), expected);
        }
    }

    #[test]
    fn a_block_that_was_stopped_is_not_counted() {
        let stopped = "Stopped execution of TB chain before 0x7f3c00000100 [00000040] run\n";
        assert_eq!(events(&format!("{ENTRY}{stopped}{ENTRY}")).len(), 1);
    }
}
