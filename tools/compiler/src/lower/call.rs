//! The calls that do a node's work, before its tensors have places.

use std::sync::Arc;

use bytemuck::Pod;
use thumbnet::step::Step;

use super::spell::Spelled;
use crate::backend::Expense;
use crate::tensor::Constant;

/// One call of a step. `P` says where each of its operands is.
#[derive(Clone)]
pub struct Call<P = Place> {
    pub work: Work,
    pub operands: Vec<P>,
    /// `None` leaves it to [`Expense::of`] the node.
    pub cost: Option<Expense>,
}

/// What a [`Call`] does.
#[derive(Clone)]
pub enum Work {
    /// A step that runs anywhere.
    Step(Spelled<Arc<dyn Step + Send + Sync>>),
    /// A layer for `Tiled`, which checks its operands as the firmware compiles and so cannot be
    /// given them later. They are the input, the output, the scratch space, the table of tiles and
    /// the constants.
    Tiled { plan: String, input_zero_point: i8, rows: usize },
    /// The same for `HeliumLayer`, which has no table.
    Helium { plan: String, rows: usize },
}

/// An operand, in terms of the node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Input(usize),
    Output(usize),
    Scratch,
    Flash(Constant),
}

/// What a node does, and the memory that it needs.
pub struct Lowered {
    pub calls: Vec<Call>,
    /// For each output.
    pub reuse: Vec<Reuse>,
    pub scratch_bytes: usize,
    /// Whether the calls can reach their tensors in the state as well as in the arena.
    pub reaches_state: bool,
    /// The kernel of a layer with weights, for listings.
    pub kernel: Option<&'static str>,
    /// The cycles that the kernel's cost model expects.
    pub cycles: Option<u64>,
}

/// How an output may share memory with the inputs.
pub enum Reuse {
    Never,
    /// It may overlap these inputs, if nothing reads them later and it starts far enough below them.
    Below {
        inputs: Vec<usize>,
        lead: Lead,
    },
    /// The calls expect to find this input there.
    InPlace(usize),
    /// It is this input, and needs no calls.
    Unchanged(usize),
    /// It is the first input from this byte on, which starts a word, and needs no calls.
    Part(usize),
}

/// How far below an input an output must start, if the two overlap.
#[derive(Clone, Copy, Debug)]
pub struct Lead {
    /// The least distance.
    pub bytes: usize,
    /// The distance must also be a multiple of this many bytes.
    pub multiple: usize,
}

impl From<usize> for Lead {
    fn from(bytes: usize) -> Self {
        Self { bytes, multiple: 1 }
    }
}

impl Call {
    pub fn new<S: Step + Send + Sync + 'static>(
        step: Spelled<S>,
        operands: impl Into<Vec<Place>>,
    ) -> Self {
        let step = Spelled { value: Arc::new(step.value) as _, source: step.source };
        Self { work: Work::Step(step), operands: operands.into(), cost: None }
    }

    pub fn costing(self, cost: Expense) -> Self {
        Self { cost: Some(cost), ..self }
    }

    /// A step from the first input to the first output.
    pub fn unary<S: Step + Send + Sync + 'static>(step: Spelled<S>) -> Self {
        Self::new(step, [Place::Input(0), Place::Output(0)])
    }
}

impl<P> Call<P> {
    /// The same call, with its operands in other terms.
    pub fn map<Q>(self, place: impl FnMut(P) -> Q) -> Call<Q> {
        Call {
            work: self.work,
            operands: self.operands.into_iter().map(place).collect(),
            cost: self.cost,
        }
    }

    /// What it is expected to cost, once its node is lowered.
    pub fn expense(&self) -> Expense {
        self.cost.expect("lowering prices every call")
    }

    /// The most cycles that one row takes.
    pub fn row_cycles(&self) -> u32 {
        (self.expense().most_cycles / self.work.rows() as f32).ceil() as u32
    }
}

impl Work {
    /// The parts that can be done one after another.
    pub fn rows(&self) -> usize {
        match self {
            Self::Step(step) => step.value.rows(),
            Self::Tiled { rows, .. } | Self::Helium { rows, .. } => *rows,
        }
    }
}

impl Place {
    pub fn flash<T: Pod>(values: &[T]) -> Self {
        Self::Flash(Constant::new(values))
    }
}

impl Lowered {
    /// Calls that write one output.
    pub fn new(calls: Vec<Call>, reuse: Reuse) -> Self {
        Self {
            calls,
            reuse: vec![reuse],
            scratch_bytes: 0,
            reaches_state: false,
            kernel: None,
            cycles: None,
        }
    }

    /// No work: the output is the first input.
    pub fn unchanged() -> Self {
        Self::new(Vec::new(), Reuse::Unchanged(0)).reaching_state()
    }

    /// One call, whose output may start `lead` below the first input.
    pub fn overlapping(call: Call, lead: impl Into<Lead>) -> Self {
        Self::new(vec![call], Reuse::Below { inputs: vec![0], lead: lead.into() })
    }

    pub fn reaching_state(self) -> Self {
        Self { reaches_state: true, ..self }
    }

    /// Adds a call on the output, if there is one to add.
    pub fn then(mut self, call: Option<Call>) -> Self {
        self.reaches_state &= call.is_none();
        self.calls.extend(call);
        self
    }
}
