//! Trains `Net`, from the initial values in `parameters.bin`.

use thumbnet::prelude::{Network, Sgd};

use super::{Net, RATE};

/// Zeros are a valid memory.
pub struct Memory {
    pub net: Net,
    pub input: <Net as Network>::Input,
    /// NaN if the step was refused.
    pub loss: f32,
    sgd: Sgd<Net>,
    label: usize,
}

impl Memory {
    #[inline(always)]
    pub fn start(&mut self) {
        let initial = include_bytes!("parameters.bin").as_chunks().0;
        for (parameter, bytes) in self.net.parameters_mut().iter_mut().zip(initial) {
            *parameter = f32::from_le_bytes(*bytes);
        }
        self.sgd.rate = RATE;
    }

    /// Each step takes the next class as its label.
    #[inline(always)]
    pub fn step(&mut self) {
        const CLASSES: usize = size_of::<<Net as Network>::Output>() / size_of::<f32>();
        self.loss = self.net.train_step(&self.input, self.label, &mut self.sgd).unwrap_or(f32::NAN);
        self.label = if self.label + 1 == CLASSES { 0 } else { self.label + 1 };
    }
}
