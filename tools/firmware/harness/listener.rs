//! A listener as a subject. A case is the samples that lead to the next answer.

use super::model::{self, Event};
use super::{FIRST_SAMPLES, SAMPLES};

#[repr(C)]
pub struct Memory {
    listener: model::Listener,
    /// Like all below, this is the harness's own.
    event: Event,
    /// The samples of this case that are timed.
    samples: [i16; SAMPLES],
    count: usize,
}

impl Memory {
    /// Leaves a listener part of the way through a frame, with junk in it, and resets it.
    #[inline(always)]
    pub fn use_and_reset(&mut self) {
        for index in 0..FIRST_SAMPLES + SAMPLES / 2 {
            super::hear(&mut self.listener, &[(index as i16).wrapping_mul(7919)]);
        }
        self.listener.reset();
    }

    /// The first case is a whole window, of which only the last hop is timed.
    #[inline(always)]
    pub fn load(&mut self, port: &mut crate::Port) {
        let mut left = if self.count == 0 { FIRST_SAMPLES } else { SAMPLES };
        loop {
            self.count = (left - 1) % SAMPLES + 1;
            left -= self.count;
            let Some(samples) = self.samples.get_mut(..self.count) else { return };
            port.read(samples);
            if left == 0 {
                return;
            }
            super::hear(&mut self.listener, samples);
        }
    }

    #[inline(always)]
    pub fn run(&mut self) {
        match self.samples.get(..self.count).and_then(|samples| super::hear(&mut self.listener, samples)) {
            Some(event) => self.event = event.unwrap_or(Event { class: usize::MAX, score: 0.0 }),
            // SAFETY: an answer out of time ends the run with a fault.
            None => unsafe { core::arch::asm!("udf #0", options(noreturn)) },
        }
    }

    #[inline(always)]
    pub fn store(&self, port: &mut crate::Port) {
        self.listener.stream().outputs(#[inline(always)] |bytes| port.write(bytes));
        port.write(core::slice::from_ref(&self.event));
    }
}
