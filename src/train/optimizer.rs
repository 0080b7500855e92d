//! Optimizers that own their memory, for a [`Network`].

use super::backpropagation::Store;
use super::{Batch, Error, Rule, Settings, Targets, Update};
use crate::math;
use crate::net::{Network, Values, predict_in};

/// What [`Network::train_step`] learns with.
pub trait Optimizer<N: Network> {
    /// Learns from one example, and returns its loss beforehand.
    fn step(&mut self, net: &mut N, input: &N::Input, target: Targets) -> Result<f32, Error>;
}

/// Plain SGD, one example at a time. It keeps no gradients, so it needs the least memory.
pub struct Sgd<N: Network> {
    /// The learning rate. It may change between steps.
    pub rate: f32,
    /// The loss gains this times the sum of the squared weights.
    pub weight_decay: f32,
    /// Chooses what dropout drops. Each step adds one.
    pub seed: u32,
    workspace: N::Workspace,
}

impl<N: Network> Sgd<N> {
    /// SGD at this rate. In a static, start from rate 0 and set it later, so that the workspace
    /// costs no flash.
    pub const fn new(rate: f32) -> Self {
        Self { rate, weight_decay: 0.0, seed: 0, workspace: N::Workspace::ZERO }
    }

    /// Runs `net` in the workspace, which is free between steps.
    pub fn predict(&mut self, net: &N, input: &N::Input) -> &[f32] {
        // The workspace is never smaller than the scratch memory.
        predict_in(net, input, self.workspace.as_mut())
    }
}

impl<N: Network> Optimizer<N> for Sgd<N> {
    fn step(&mut self, net: &mut N, input: &N::Input, targets: Targets) -> Result<f32, Error> {
        let store = Store::in_place(net.parameters_mut().as_mut(), self.rate, self.weight_decay)?;
        backpropagate::<N>(store, (input, targets), -self.rate, &mut self.seed, &mut self.workspace)
    }
}

/// An optimizer that steps along the mean gradient of each mini-batch. It keeps the gradients and
/// `MOMENTS` more values for each trainable parameter.
pub struct Batched<N: Network, const MOMENTS: usize> {
    /// The learning rate and other constants. They may change between steps.
    pub settings: Settings,
    /// The examples in each mini-batch.
    pub batch: usize,
    /// Chooses what dropout drops. Each example adds one.
    pub seed: u32,
    examples: usize,
    warmth: [f32; 2],
    gradients: N::Gradients,
    moments: [N::Gradients; MOMENTS],
    workspace: N::Workspace,
}

/// SGD on mini-batches.
pub type BatchSgd<N> = Batched<N, { Rule::Sgd.moments() }>;
/// SGD with momentum.
pub type Momentum<N> = Batched<N, { Rule::Momentum.moments() }>;
/// Adam.
pub type Adam<N> = Batched<N, { Rule::Adam.moments() }>;

impl<N: Network, const MOMENTS: usize> Batched<N, MOMENTS> {
    const RULE: Rule = [Rule::Sgd, Rule::Momentum, Rule::Adam][MOMENTS];

    /// The usual constants, at this rate and with `batch` examples in each mini-batch.
    pub const fn new(rate: f32, batch: usize) -> Self {
        Self::with(Settings::new(rate), batch)
    }

    /// All zero, so that a static costs no flash. Set `settings` and `batch` before training.
    pub const fn zeroed() -> Self {
        Self::with(Settings::ZEROED, 0)
    }

    const fn with(settings: Settings, batch: usize) -> Self {
        Self {
            settings,
            batch,
            seed: 0,
            examples: 0,
            warmth: [0.0; 2],
            gradients: N::Gradients::ZERO,
            moments: [const { N::Gradients::ZERO }; MOMENTS],
            workspace: N::Workspace::ZERO,
        }
    }

    /// Ends the mini-batch early, and steps if it has any examples.
    pub fn flush(&mut self, net: &mut N) -> Result<(), Error> {
        if self.examples == 0 {
            return Ok(());
        }
        let update = Update {
            rule: Self::RULE,
            settings: &self.settings,
            gradients: self.gradients.as_ref(),
            examples: core::mem::take(&mut self.examples),
            moments: N::Gradients::flatten(&mut self.moments),
            warmth: &mut self.warmth,
        };
        let result = update.apply(const { &N::PLAN }, net.parameters_mut().as_mut(), math::sqrt);
        self.gradients.as_mut().fill(0.0);
        result
    }
}

impl<N: Network, const MOMENTS: usize> Optimizer<N> for Batched<N, MOMENTS> {
    fn step(&mut self, net: &mut N, input: &N::Input, targets: Targets) -> Result<f32, Error> {
        let store = Store::Apart {
            parameters: net.parameters().as_ref(),
            gradients: self.gradients.as_mut(),
        };
        let loss =
            backpropagate::<N>(store, (input, targets), 1.0, &mut self.seed, &mut self.workspace)?;
        self.examples += 1;
        if self.examples >= self.batch {
            self.flush(net)?;
        }
        Ok(loss)
    }
}

/// Both passes on one example, with only the kernels that `N` needs. Returns the loss.
fn backpropagate<N: Network>(
    store: Store,
    (input, targets): (&N::Input, Targets),
    scale: f32,
    seed: &mut u32,
    workspace: &mut N::Workspace,
) -> Result<f32, Error> {
    let example = Batch { inputs: input.as_ref(), targets, smoothing: 0.0, noise: *seed };
    let (plan, workspace) = (const { &N::PLAN }, workspace.as_mut());
    let outcome = if const { N::PLAN.has_windows() } {
        plan.backpropagate::<1, true>(store, &example, scale, workspace)?
    } else {
        plan.backpropagate::<1, false>(store, &example, scale, workspace)?
    };
    *seed = seed.wrapping_add(1);
    Ok(outcome.loss)
}
