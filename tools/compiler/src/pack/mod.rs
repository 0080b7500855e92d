//! Picks a kernel for each int8 convolution and packs its weights for it.

mod bounds;
mod choose;
mod cost;
mod crop;
mod overlap;
mod rounding;
mod source;
mod stream;

use thumbnet::int8::plan::{Core, Method, Plan};

pub use bounds::constant_maps;
pub use choose::Budget;
pub use thumbnet::int8::{Layer, Placement, Spec};

/// A family of kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Backend {
    /// Plain Rust, for the host and any target without kernels of its own.
    Portable,
    /// Cortex-M0, M0+ and M23.
    Armv6m,
    /// Cortex-M3, and an M33 without the DSP extension.
    Armv7m,
    /// Cortex-M4, M7 and M33 with the DSP extension.
    Dsp,
}

/// What to make small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Goal {
    /// Cycles.
    #[default]
    Speed,
    /// Flash.
    Size,
}

/// A sum that could leave 32 bits, where TFLite Micro's result is undefined.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the sum for output channel {map} can reach {reach}, which overflows 32 bits; \
     split the layer, or train it with smaller biases"
)]
pub struct Overflow {
    map: usize,
    reach: i128,
}

/// A layer that is ready to run on one back end.
#[derive(Clone, Debug)]
pub struct Packed {
    /// A short name for the kernel, for listings.
    pub kernel: &'static str,
    /// The arena space that it needs beside its input and output.
    pub scratch_bytes: usize,
    /// The output may overlap the input if it starts at least this many bytes below it.
    pub lead: usize,
    /// What it reads from flash.
    pub constants: Vec<u32>,
    spec: Spec,
    /// How a Cortex-M kernel runs it, unless the portable one does.
    plan: Option<Plan>,
}

/// A step as Rust source: `static STEP: ty = value;` is run by `STEP.run(&mut arena_words)`.
///
/// It needs `thumbnet::int8::{self, prelude::*}` in scope.
#[derive(Clone, Debug)]
pub struct Source {
    /// The step's type.
    pub ty: String,
    /// A constant expression of that type.
    pub value: String,
}

/// Proves that the layer's sums fit, then packs it for the best kernel of the back end.
///
/// The portable kernel takes the few layers that the others could not run exactly.
pub fn pack(layer: &Layer, backend: Backend, budget: &Budget) -> Result<Packed, Overflow> {
    bounds::prove(layer)?;
    let core = match backend {
        Backend::Portable => None,
        Backend::Armv6m => Some(Core::Armv6m),
        Backend::Armv7m => Some(Core::Armv7m),
        Backend::Dsp => Some(Core::Dsp),
    };
    Ok(core.and_then(|core| tiled(layer, core, budget)).unwrap_or_else(|| portable(layer)))
}

fn tiled(layer: &Layer, core: Core, budget: &Budget) -> Option<Packed> {
    let (geometry, weights) = &crop::crop(layer.spec.geometry, layer.weights);
    let layer = &Layer { spec: Spec { geometry: *geometry, ..layer.spec }, weights, ..*layer };
    let maps = rounding::Maps::new(layer);
    let plan = choose::choose(layer, &maps, core, budget)?;
    Some(Packed {
        kernel: match plan.tile.method {
            Method::Wide => "wide",
            Method::Direct => "direct",
            Method::Slide | Method::SlideDown => "slide",
            Method::Winograd => "winograd",
        },
        scratch_bytes: plan.layout().scratch,
        lead: overlap::tiled(&plan),
        constants: stream::Packer { layer, maps: &maps, plan: &plan, core }.constants(),
        spec: layer.spec,
        plan: Some(plan),
    })
}

fn portable(layer: &Layer) -> Packed {
    let weights = layer.weights.chunks(4).map(|four| stream::bytes(four.iter().map(|&w| w.into())));
    let mut constants: Vec<u32> = bytemuck::cast_slice(layer.multipliers).to_vec();
    constants.extend(bytemuck::cast_slice::<_, u32>(layer.bias));
    constants.extend(weights);
    Packed {
        kernel: "portable",
        scratch_bytes: 0,
        lead: overlap::portable(&layer.spec),
        constants,
        spec: layer.spec,
        plan: None,
    }
}

impl Packed {
    /// Whether the kernel applies the layer's `min` and `max`. If not, a later step has to.
    pub fn clamps(&self) -> bool {
        self.plan.is_none()
    }

    /// Runs a layer that was packed for [`Backend::Portable`].
    ///
    /// # Panics
    /// If it was packed for another back end, or does not lie inside the arena.
    pub fn run(&self, arena: &mut [u32], at: Placement) {
        assert!(self.plan.is_none(), "the host runs only the portable kernel");
        Layer::from_words(self.spec, &self.constants)
            .and_then(|layer| layer.run(arena, at))
            .expect("the layer lies inside the arena");
    }

    /// The step as Rust source. `arena_words` is an expression for the length of the `[u32; N]`
    /// arena, and `constants` a constant `&'static [u32]` expression for [`Self::constants`].
    pub fn source(&self, at: Placement, arena_words: &str, constants: &str) -> Source {
        let Some(plan) = &self.plan else {
            let Spec { geometry, input_zero_point, output_zero_point, min, max, pool } = self.spec;
            let spec = format!(
                "Spec {{ geometry: <{}>::VALUE, input_zero_point: {input_zero_point}, \
                 output_zero_point: {output_zero_point}, min: {min}, max: {max}, pool: {pool} }}",
                source::layer_type(&geometry),
            );
            return Source {
                ty: format!("int8::Portable<{arena_words}>"),
                value: format!("int8::Portable::new({spec}, {at:?}, {constants})"),
            };
        };
        let zero_point = self.spec.input_zero_point;
        Source {
            ty: format!("int8::Tiled<{}, {arena_words}>", source::plan_type(plan)),
            value: format!("int8::Tiled::new({zero_point}, {at:?}, {constants})"),
        }
    }
}
