//! Finds the fastest program within a caller's limits.
//!
//! A *layout* says which steps work on rows. Each is lowered with as little [`Thrift`] as its flash
//! allows, and again with less scratch space if its RAM does not fit.

use std::borrow::Cow;
use std::collections::HashMap;

use thumbnet::step::{Backend, CALL_CYCLES, Cadence};
use thumbnet::window::Convolution;

use crate::backend::{Target, Thrift, Totals, shared_weights};
use crate::error::{ensure, invalid};
use crate::graph::Op;
use crate::lower::lower;
use crate::memory::{Feeding, Schedule};
use crate::options::{Goal, Options};
use crate::passes::fuse::{Fused, Steps};
use crate::passes::split;
use crate::passes::stream::{Bands, Feed, Flow, Sliding, Streamed};
use crate::program::{LayerRows, Program};
use crate::signal::Listening;
use crate::{Error, Model, Result};

/// With no limit on flash, speed may take this many percent of the least that a model takes.
const FLASH_FOR_SPEED: usize = 190;
/// Or it may take this much, if that is more.
const FREE_FLASH: usize = 40 << 10;
/// With no limit on RAM, a stream may be this many times slower than the fastest to save some.
const TIME_FOR_RAM: f64 = 1.15;
/// What a slice spends outside its calls.
const SLICE_CYCLES: u32 = 2 * CALL_CYCLES;

#[derive(Clone, Copy)]
enum Layout {
    Whole,
    Banded(Bands),
    Sliding(Sliding),
}

/// The steps of a layout, and the program that they give if neither memory is short.
struct Sketch {
    streamed: Streamed,
    program: Program,
}

pub struct Search<'a> {
    model: &'a Model,
    flow: Flow<'a>,
    given: &'a Steps,
    backend: Backend,
    options: Options,
    listening: Option<&'a Listening>,
}

impl<'a> Search<'a> {
    /// `given` stands for the model's nodes.
    pub fn new(model: &'a Model, given: &'a Steps, backend: Backend, options: Options) -> Self {
        Self { model, flow: Flow::new(given), given, backend, options, listening: None }
    }

    /// Gives every program a front end, which counts towards the limits.
    pub fn listening(self, listening: Option<&'a Listening>) -> Self {
        Self { listening, ..self }
    }

    pub fn best(&self) -> Result<Program> {
        let inputs = self.given.graph.inputs.len();
        ensure!(
            self.options.hop.is_none() || inputs == 1,
            "a stream feeds one input, and this model has {inputs}: tie the others to outputs, or fix them"
        );
        let mut sketches = Vec::new();
        for layout in self.layouts() {
            let sketch = self.sketch(layout)?;
            // Bands are never faster than whole tensors.
            let is_enough =
                self.options.hop.is_none() && sketches.is_empty() && self.fits_ram(&sketch.program);
            sketches.push(sketch);
            if is_enough {
                break;
            }
        }
        sketches.sort_by_key(|sketch| sketch.program.expected_cycles());
        let best = match self.options.ram {
            Some(limit) => self.fastest(sketches, limit)?,
            None => self.balanced(sketches)?,
        };
        self.check_slices(&best).map(|()| best)
    }

    fn layouts(&self) -> Vec<Layout> {
        let Options { hop, ram, flash, .. } = self.options;
        match hop {
            Some(hop) if hop < self.flow.window() => {
                let ways = Sliding::candidates(&self.flow, hop).into_iter().map(Layout::Sliding);
                ways.take(if ram.or(flash).is_some() { usize::MAX } else { 1 }).collect()
            }
            // A window of features is no picture: it is too small to gain from bands.
            _ if ram.is_none() && (hop.is_none() || self.listening.is_some()) => {
                vec![Layout::Whole]
            }
            _ => {
                let banded = Bands::candidates(&self.flow).into_iter().map(Layout::Banded);
                [Layout::Whole].into_iter().chain(banded).collect()
            }
        }
    }

    /// The fastest program within a `limit` on RAM, from sketches in order of speed.
    fn fastest(&self, mut sketches: Vec<Sketch>, limit: usize) -> Result<Program> {
        // Those that cannot fit even with no scratch space matter only if nothing does.
        let is_hopeless = |Sketch { program, .. }: &Sketch| {
            let scratch = program.steps().iter().map(|step| step.scratch_bytes).max().unwrap_or(0);
            program.ram_bytes() > limit.saturating_add(2 * scratch)
        };
        sketches.sort_by_key(is_hopeless);
        let (mut best, mut misfits) = (None::<Program>, Vec::new());
        for sketch in sketches {
            let to_beat = best.as_ref().map(Program::expected_cycles);
            if to_beat.is_some_and(|cycles| {
                is_hopeless(&sketch) || cycles <= sketch.program.expected_cycles()
            }) {
                break;
            }
            let program = self.within_limits(sketch)?;
            if !self.fits_ram(&program) || !self.fits_flash(&program) {
                misfits.push(program);
            } else if to_beat.is_none_or(|cycles| program.expected_cycles() < cycles) {
                best = Some(program);
            }
        }
        best.ok_or_else(|| self.shortfall(&misfits))
    }

    /// With no limit on RAM: the least of it that costs little time, from sketches in order of speed.
    fn balanced(&self, mut sketches: Vec<Sketch>) -> Result<Program> {
        let slowest = TIME_FOR_RAM * sketches[0].program.expected_cycles() as f64;
        let rank = |program: &Program| match program.expected_cycles() as f64 <= slowest {
            true => program.ram_bytes(),
            false => usize::MAX,
        };
        sketches.sort_by_key(|sketch| rank(&sketch.program));
        let mut misfits = Vec::new();
        for Sketch { streamed, program } in sketches {
            // Bands exist to save RAM, so they save scratch space too.
            let frugal = streamed
                .turns
                .map(|_| self.lower(&streamed, self.least_thrift(), true))
                .transpose()?;
            let program = match frugal.filter(|frugal| rank(frugal) < rank(&program)) {
                Some(frugal) => self.within_flash(&streamed, frugal, true)?,
                None => self.within_flash(&streamed, program, false)?,
            };
            if self.fits_flash(&program) {
                return Ok(program);
            }
            misfits.push(program);
        }
        Err(self.shortfall(&misfits))
    }

    fn fits_ram(&self, program: &Program) -> bool {
        self.options.ram.is_none_or(|limit| program.ram_bytes() <= limit)
    }

    fn fits_flash(&self, program: &Program) -> bool {
        self.options.flash.is_none_or(|limit| program.flash_bytes() <= limit)
    }

    /// Says what the least is, where no program fits.
    fn shortfall(&self, programs: &[Program]) -> Error {
        let Options { ram, flash, .. } = self.options;
        let within_flash = programs.iter().filter(|program| self.fits_flash(program));
        match within_flash.map(Program::ram_bytes).min().zip(ram) {
            Some((least, limit)) => {
                let within =
                    flash.map_or(String::new(), |flash| format!(" in {flash} bytes of flash"));
                invalid!("it does not fit {limit} bytes of RAM: the least{within} is {least}")
            }
            None => {
                let least = programs.iter().map(Program::flash_bytes).min().unwrap_or(0);
                invalid!(
                    "it does not fit {} bytes of flash: the least is {least}",
                    flash.unwrap_or(0)
                )
            }
        }
    }

    fn check_slices(&self, program: &Program) -> Result<()> {
        let rows = program
            .steps
            .iter()
            .enumerate()
            .flat_map(|(step, calls)| calls.iter().map(move |call| (call.row_cycles(), step)));
        if let Some((limit, (cycles, step))) = self.options.slice.zip(rows.max()) {
            let (least, step) =
                (cycles.saturating_add(SLICE_CYCLES + CALL_CYCLES), &program.summaries[step]);
            ensure!(
                least <= limit,
                "a slice of {limit} cycles is too short for node {:?} ({}), which may take {least} at once",
                step.name,
                step.kind
            );
        }
        Ok(())
    }

    fn sketch(&self, layout: Layout) -> Result<Sketch> {
        let streamed = match (layout, self.options.hop) {
            (Layout::Sliding(sliding), _) => sliding.rewrite(&self.flow),
            (Layout::Banded(bands), Some(_)) => bands.rewrite(&self.flow, Feed::Chunks),
            (Layout::Banded(bands), None) => bands.rewrite(&self.flow, Feed::Whole),
            (Layout::Whole, _) => {
                let (steps, computed) = (self.given.clone(), vec![None; self.given.steps.len()]);
                Streamed {
                    steps,
                    chunk: self.flow.window(),
                    lead: 0,
                    turns: None,
                    histories: 0,
                    computed,
                }
            }
        };
        let program = self.lower(&streamed, self.least_thrift(), false)?;
        Ok(Sketch { streamed, program })
    }

    fn least_thrift(&self) -> Thrift {
        if self.options.goal == Goal::Size { Thrift::MOST } else { Thrift::NONE }
    }

    /// The fastest program with these steps that fits, or else the one that comes nearest.
    fn within_limits(&self, Sketch { ref streamed, program }: Sketch) -> Result<Program> {
        let mut best = self.within_flash(streamed, program, false)?;
        // The smallest kernels often need the least scratch space as well.
        for thrift in [self.least_thrift(), Thrift::MOST] {
            if self.fits_ram(&best) {
                break;
            }
            let frugal = self.within_flash(streamed, self.lower(streamed, thrift, true)?, true)?;
            if frugal.ram_bytes() < best.ram_bytes()
                && (self.fits_flash(&frugal) || !self.fits_flash(&best))
            {
                best = frugal;
            }
        }
        Ok(best)
    }

    fn within_flash(
        &self,
        streamed: &Streamed,
        fastest: Program,
        saves_ram: bool,
    ) -> Result<Program> {
        let lower = |thrift| self.lower(streamed, thrift, saves_ram);
        if self.options.goal == Goal::Size {
            return Ok(fastest);
        }
        // Only tuned kernels spend much flash on speed.
        let free = if self.backend == Backend::Portable { usize::MAX } else { FREE_FLASH };
        if fastest.flash_bytes() <= self.options.flash.unwrap_or(free) {
            return Ok(fastest);
        }
        let mut best = lower(Thrift::MOST)?;
        let limit = self
            .options
            .flash
            .unwrap_or(FREE_FLASH.max(best.flash_bytes() * FLASH_FOR_SPEED / 100));
        if fastest.flash_bytes() <= limit.max(best.flash_bytes()) {
            return Ok(fastest);
        }
        let (mut too_large, mut enough) = (Thrift::NONE.0, Thrift::MOST.0);
        while too_large + 1 < enough && best.flash_bytes() <= limit {
            let between = too_large.midpoint(enough);
            let program = lower(Thrift(between))?;
            if program.flash_bytes() <= limit {
                (best, enough) = (program, between);
            } else {
                too_large = between;
            }
        }
        Ok(best)
    }

    fn lower(&self, streamed: &Streamed, thrift: Thrift, saves_ram: bool) -> Result<Program> {
        let Options { hop, slice, .. } = self.options;
        let (cost, window) = (self.model.graph.cost(), self.flow.window());
        let macs =
            if hop.is_some_and(|hop| hop < window) { streamed.steps.macs() } else { cost.macs };
        let largest_tensor = streamed.steps.largest_tensor();
        let mut target = Target::new(
            self.backend,
            Totals { macs, parameters: cost.parameters, largest_tensor },
            thrift,
        );
        let work_cycles = slice.map(|cycles| cycles.saturating_sub(SLICE_CYCLES));
        target.shared_weights = shared_weights(&streamed.steps);
        target.budget.saves_ram = saves_ram;
        target.budget.row_cycles = work_cycles.map(|cycles| cycles.saturating_sub(CALL_CYCLES));
        let mut steps = Cow::Borrowed(&streamed.steps);
        if thrift > Thrift::NONE && target.budget.widenable_weights.get() > 0 {
            steps = Cow::Owned(split::for_flash(&steps, &target));
        }
        if slice.is_some() {
            steps = Cow::Owned(split::for_slices(&steps, &target));
        }

        let feeding = hop.map(|hop| {
            let [window, hop, chunk, lead, turns] =
                [window, hop, streamed.chunk, streamed.lead, streamed.turns.unwrap_or(1)]
                    .map(|n| n as u32);
            Feeding {
                cadence: Cadence { window, hop, chunk, lead, turns },
                histories: streamed.histories,
            }
        });
        let (mut schedule, mut refusals) =
            (Schedule::new(&steps.graph, &steps.steps, feeding), Vec::new());
        let mut twins = HashMap::new();
        for geometry in steps.steps.iter().filter_map(geometry) {
            *twins.entry(geometry).or_default() += 1;
        }
        for (step, turns) in steps.steps.iter().zip(steps.turns()) {
            target.budget.turns = turns;
            target.budget.twins = geometry(step).map_or(1, |geometry| twins[&geometry]);
            match lower(&steps.graph, step, &target) {
                Ok(lowered) if refusals.is_empty() => schedule.add(step, lowered),
                Ok(_) => {}
                Err(refusal) if refusals.last() == Some(&refusal) => {}
                Err(refusal) => refusals.push(refusal),
            }
        }
        if !refusals.is_empty() {
            return Err(Error::Unsupported(refusals));
        }
        let layers = (hop.is_some() || streamed.turns.is_some()).then(|| self.layer_rows(streamed));
        let slices = slice.zip(work_cycles);
        Ok(Program {
            layer_rows: layers.unwrap_or_default(),
            slices,
            listening: self.listening.cloned(),
            ..schedule.place(self.model, self.backend)
        })
    }

    fn layer_rows(&self, streamed: &Streamed) -> Vec<LayerRows> {
        let each = |(index, &computed): (usize, &Option<usize>)| {
            let obstacle = self.flow.obstacle(index).unwrap_or("it is better run whole");
            let rows = computed.zip(self.flow.rows(index)).ok_or(obstacle);
            LayerRows { nodes: self.given.steps[index].origins.clone(), rows }
        };
        streamed.computed.iter().enumerate().map(each).collect()
    }
}

/// The shape of a step that is a layer with weights.
fn geometry(step: &Fused) -> Option<Convolution> {
    if let Op::Conv(conv) = &step.node.op { Some(conv.geometry) } else { None }
}
