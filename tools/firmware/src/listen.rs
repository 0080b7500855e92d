//! A model with a front end, from samples to events in firmware.

use thumbnet::signal::Event;
use thumbnet_build::Model;
use thumbnet_build::compile::Options;

use crate::{Cpu, Outcome, Result, Runner, Subject};

/// What follows the outputs in each case of a listener: a class or all ones, and a score.
pub(crate) const EVENT_BYTES: usize = 8;

/// Runs a model with a front end in QEMU. Gives the event that each answer starts, if any.
pub fn listen(
    model: &Model,
    cpu: Cpu,
    options: Options,
    samples: &[i16],
) -> Result<Vec<Option<Event>>> {
    let firmware =
        Runner::new(cpu).build(vec![Subject::model("the model", model, cpu, options)?])?;
    let input = Vec::from_iter(samples.iter().flat_map(|sample| sample.to_le_bytes()));
    Ok(firmware.run(&[&input])?.remove(0).events)
}

impl Outcome {
    /// Takes a listener's record of one case apart.
    pub(crate) fn add_answer(&mut self, record: &[u8]) {
        let (output, event) = record.split_at(record.len() - EVENT_BYTES);
        let [class, score] = [0, 1].map(|index| u32::from_le_bytes(event.as_chunks().0[index]));
        self.outputs.extend(output);
        self.events.push(
            (class != u32::MAX)
                .then(|| Event { class: class as usize, score: f32::from_bits(score) }),
        );
    }
}
