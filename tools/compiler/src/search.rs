//! Finds the fastest program within a caller's limits.
//!
//! A *layout* says which steps work on rows. Each is lowered with as little [`Thrift`] as its flash
//! allows, and again with less scratch space if its RAM does not fit.

use thumbnet::step::{Backend, CALL_CYCLES, Cadence};

use crate::backend::{Target, Thrift, Totals};
use crate::error::{ensure, invalid};
use crate::lower::lower;
use crate::memory::{Feeding, Schedule};
use crate::options::{Goal, Options};
use crate::passes::fuse::Steps;
use crate::passes::split::split;
use crate::passes::stream::{Bands, Feed, Flow, Sliding, Streamed};
use crate::program::{LayerRows, Program};
use crate::{Error, Model, Result};

/// With no limit on flash, speed may multiply the least that a model takes by this.
const FLASH_FOR_SPEED: usize = 2;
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

pub struct Search<'a> {
    model: &'a Model,
    flow: Flow<'a>,
    given: &'a Steps,
    backend: Backend,
    options: Options,
}

impl<'a> Search<'a> {
    /// `given` stands for the model's nodes.
    pub fn new(model: &'a Model, given: &'a Steps, backend: Backend, options: Options) -> Self {
        Self { model, flow: Flow::new(given), given, backend, options }
    }

    pub fn best(&self) -> Result<Program> {
        let Options { hop, ram, flash, .. } = self.options;
        let inputs = self.given.graph.inputs.len();
        ensure!(
            hop.is_none() || inputs == 1,
            "a stream feeds one input, and this model has {inputs}: tie the others to outputs, or fix them"
        );
        let banded = || Bands::candidates(&self.flow).into_iter().map(Layout::Banded);
        let mut programs = Vec::new();
        let layouts: Vec<Layout> = match hop {
            Some(hop) if hop < self.flow.window() => {
                // Where padding leaves nothing to reuse, the whole window is as good.
                let ways = Sliding::candidates(&self.flow, hop).into_iter().map(Layout::Sliding);
                ways.take(if ram.or(flash).is_some() { usize::MAX } else { 1 }).collect()
            }
            Some(_) => [Layout::Whole].into_iter().chain(banded()).collect(),
            None => {
                programs.push(self.within_limits(Layout::Whole)?);
                if self.fits_ram(&programs[0]) { Vec::new() } else { banded().collect() }
            }
        };
        for layout in layouts {
            programs.push(self.within_limits(layout)?);
        }
        let fits = |program: &Program| self.fits_ram(program) && self.fits_flash(program);
        if !programs.iter().any(fits) {
            return Err(self.shortfall(&programs));
        }
        programs.retain(fits);
        let fastest = programs.iter().map(Program::expected_cycles).min().unwrap_or(0) as f64;
        let slowest = fastest * if ram.is_some() { 1.0 } else { TIME_FOR_RAM };
        programs.retain(|program| program.expected_cycles() as f64 <= slowest);
        let best =
            programs.into_iter().min_by_key(Program::ram_bytes).expect("the fastest is left");
        self.check_slices(&best).map(|()| best)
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

    /// The fastest program with this layout that fits, or else the one that comes nearest.
    fn within_limits(&self, layout: Layout) -> Result<Program> {
        let streamed = match (layout, self.options.hop) {
            (Layout::Sliding(sliding), _) => sliding.rewrite(&self.flow),
            (Layout::Banded(bands), Some(_)) => bands.rewrite(&self.flow, Feed::Chunks),
            (Layout::Banded(bands), None) => bands.rewrite(&self.flow, Feed::Whole),
            (Layout::Whole, _) => {
                let (steps, computed) = (self.given.clone(), vec![None; self.given.steps.len()]);
                Streamed { steps, chunk: self.flow.window(), turns: None, histories: 0, computed }
            }
        };
        let roomy = self.within_flash(&streamed, false)?;
        if self.fits_ram(&roomy) {
            return Ok(roomy);
        }
        let frugal = self.within_flash(&streamed, true)?;
        Ok(if frugal.ram_bytes() < roomy.ram_bytes() { frugal } else { roomy })
    }

    fn within_flash(&self, streamed: &Streamed, saves_ram: bool) -> Result<Program> {
        let lower = |thrift| self.lower(streamed, thrift, saves_ram);
        if self.options.goal == Goal::Size {
            return lower(Thrift::MOST);
        }
        let fastest = lower(Thrift::NONE)?;
        // Only tuned kernels spend much flash on speed.
        let free = if self.backend == Backend::Portable { usize::MAX } else { FREE_FLASH };
        if fastest.flash_bytes() <= self.options.flash.unwrap_or(free) {
            return Ok(fastest);
        }
        let mut best = lower(Thrift::MOST)?;
        let limit =
            self.options.flash.unwrap_or(FREE_FLASH.max(FLASH_FOR_SPEED * best.flash_bytes()));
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
        target.budget.saves_ram = saves_ram;
        target.budget.row_cycles = work_cycles.map(|cycles| cycles.saturating_sub(CALL_CYCLES));
        let in_parts = slice.map(|_| split(&streamed.steps, &target));
        let steps = in_parts.as_ref().unwrap_or(&streamed.steps);

        let feeding = hop.map(|hop| {
            let [window, hop, chunk, turns] =
                [window, hop, streamed.chunk, streamed.turns.unwrap_or(1)].map(|n| n as u32);
            Feeding {
                cadence: Cadence { window, hop, chunk, turns },
                histories: streamed.histories,
            }
        });
        let (mut schedule, mut refusals) =
            (Schedule::new(&steps.graph, &steps.steps, feeding), Vec::new());
        for (step, turns) in steps.steps.iter().zip(steps.turns()) {
            target.budget.turns = turns;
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
