//! The families of kernels for layers with weights, one module each.

mod bounds;
mod budget;
mod expense;
mod family;
mod helium;
pub mod int16;
mod overlap;
mod plain;
mod portable;
mod thumb;
mod vector;

use std::collections::HashSet;

use thumbnet::int8::QuantizedConv;
pub use thumbnet::step::Backend;

use crate::graph::Constant;
use crate::lower::call::Lowered;
pub use crate::options::Goal;
pub use bounds::constant_maps;
pub use budget::{Budget, Thrift, Totals};
pub use expense::Expense;
use family::lower_with;
pub use overlap::lead_by_pixels;
pub use plain::shared_weights;
pub use vector::Vectorised;

/// What one model is compiled for.
#[derive(Clone)]
pub struct Target {
    pub backend: Backend,
    pub goal: Goal,
    pub budget: Budget,
    /// Weights that several layers are to read as they are.
    pub shared_weights: HashSet<Constant>,
}

impl Target {
    pub fn new(backend: Backend, totals: Totals, thrift: Thrift) -> Self {
        let goal = if thrift == Thrift::MOST { Goal::Size } else { Goal::Speed };
        Self { backend, goal, budget: Budget::new(totals, thrift), shared_weights: HashSet::new() }
    }

    /// Proves that the layer's sums fit, and lowers it with the first family that can run it
    /// exactly. Also says whether that family applies the layer's limits.
    pub fn lower_int8(&self, layer: &QuantizedConv) -> Result<(Lowered, bool), String> {
        bounds::prove(layer)?;
        if let Some(lowered) = plain::lower(layer, &self.shared_weights, self.backend) {
            return Ok((lowered, true));
        }
        let tuned = match self.backend {
            Backend::Armv6m | Backend::Armv7m | Backend::Dsp => {
                lower_with(&thumb::Thumb::new(layer, self.backend, &self.budget))
            }
            Backend::Helium => self.lower_for_helium(layer),
            _ => None,
        };
        Ok(tuned
            .or_else(|| lower_with(&portable::Portable(layer, self.backend)))
            .expect("it runs any layer"))
    }

    /// Uses vectors, unless they cannot run the layer or it fills them so badly that the DSP kernels
    /// are faster.
    fn lower_for_helium(&self, layer: &QuantizedConv) -> Option<(Lowered, bool)> {
        let scalar = |budget: &Budget| lower_with(&thumb::Thumb::new(layer, Backend::Dsp, budget));
        let cycles = |(lowered, _): &(Lowered, bool)| lowered.cycles;
        // No DSP kernel takes less than about a cycle for each MAC.
        let is_best = |vector: &(Lowered, bool)| {
            cycles(vector) < Some(layer.spec.geometry.macs() as u64)
                || scalar(&self.budget.clone()).is_none_or(|other| cycles(vector) <= cycles(&other))
        };
        let vector =
            helium::Helium::new(layer, &self.budget).and_then(|family| lower_with(&family));
        vector.filter(is_best).or_else(|| scalar(&self.budget))
    }
}
