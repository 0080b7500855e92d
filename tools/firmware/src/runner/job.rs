//! The bytes that go to the harness and come back. `harness/main.rs` gives their layout.

use super::{Outcome, Subject};
use crate::listen::EVENT_BYTES;
use crate::{Error, Result};

pub const TRAP_UNALIGNED: u32 = 1;
pub const INTERRUPT: u32 = 2;
const END: u32 = u32::MAX;
const REPORT_BYTES: usize = 16;

pub fn encode(subjects: &[Subject], inputs: &[&[u8]], flags: u32) -> Result<Vec<u8>> {
    if inputs.len() > subjects.len() {
        return Err(Error::Refused("there are more inputs than subjects".into()));
    }
    let mut job = flags.to_le_bytes().to_vec();
    for ((subject, input), index) in subjects.iter().zip(inputs).zip(0u32..) {
        if input.len().checked_rem(subject.input_unit()) != Some(0) {
            return Err(Error::Refused(format!(
                "{} takes {} bytes for each case, and its input has {}",
                subject.name,
                subject.input_unit(),
                input.len()
            )));
        }
        for case in subject.cases(input) {
            job.extend(index.to_le_bytes());
            job.extend(case);
        }
    }
    job.extend(END.to_le_bytes());
    Ok(job)
}

/// If the reply stops early, `stopped` says why.
pub fn decode(
    subjects: &[Subject],
    inputs: &[&[u8]],
    mut reply: &[u8],
    stopped: &str,
) -> Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    let mut interrupts_before = 0;
    for (subject, input) in subjects.iter().zip(inputs) {
        let mut outcome = Outcome::default();
        for case in 0..subject.cases(input).count() {
            let crash = |cause: &str| Error::Crash {
                subject: subject.name.clone(),
                case,
                cause: cause.into(),
            };
            let bytes = subject.output_bytes + if subject.listens { EVENT_BYTES } else { 0 };
            let record = reply.split_off(..bytes + REPORT_BYTES).ok_or_else(|| crash(stopped))?;
            let (output, report) = record.split_at(bytes);
            let word = |index: usize| u32::from_le_bytes(report.as_chunks().0[index]) as usize;
            let [memory, stack, dead_canaries, interrupts] = [0, 1, 2, 3].map(word);
            match dead_canaries {
                0 => {}
                1 => return Err(crash("wrote below the arena")),
                _ => return Err(crash("wrote past the end of the arena")),
            }
            match subject.listens {
                true => outcome.add_answer(output),
                false => outcome.outputs.extend(output),
            }
            outcome.memory_bytes = memory - subject.harness_bytes;
            outcome.stack_bytes = outcome.stack_bytes.max(stack);
            outcome.interrupts += interrupts - interrupts_before;
            interrupts_before = interrupts;
        }
        outcomes.push(outcome);
    }
    Ok(outcomes)
}
