//! What the compiler asks of a family of kernels.

use crate::lower::call::{Call, Lead, Lowered};

/// A family of kernels, looking at one layer.
pub trait Family {
    /// One way to run the layer.
    type Plan;

    /// Whether the kernels apply the layer's limits. If not, a later call does.
    const CLAMPS: bool;

    /// The ways in which it can run the layer exactly.
    fn candidates(&self) -> Vec<Self::Plan>;

    /// A plan's cycles, with its flash and RAM at their price in cycles.
    fn cost(&self, plan: &Self::Plan) -> f32;

    /// Lays out the constants for the plan that was chosen.
    fn pack(&self, plan: &Self::Plan) -> Packed;

    /// How far below the input the output must start, if the two overlap.
    fn lead(&self, plan: &Self::Plan) -> Lead;
}

/// A layer that is ready to run.
pub struct Packed {
    pub call: Call,
    /// A short name for the kernel, for listings.
    pub kernel: &'static str,
    /// The arena space that it needs beside its input and output.
    pub scratch_bytes: usize,
    /// What the cost model expects it to take, if the family has one.
    pub cycles: Option<u64>,
}

/// The family's cheapest plan if it has any, and whether that applies the layer's limits.
pub fn lower_with<F: Family>(family: &F) -> Option<(Lowered, bool)> {
    let plan = cheapest(family.candidates(), |plan| family.cost(plan))?;
    let Packed { call, kernel, scratch_bytes, cycles } = family.pack(&plan);
    let lowered = Lowered::overlapping(call, family.lead(&plan));
    Some((Lowered { scratch_bytes, kernel: Some(kernel), cycles, ..lowered }, F::CLAMPS))
}

/// The first of the plans that cost least.
pub fn cheapest<P>(plans: impl IntoIterator<Item = P>, cost: impl Fn(&P) -> f32) -> Option<P> {
    let priced = plans.into_iter().map(|plan| (cost(&plan), plan));
    priced.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}
