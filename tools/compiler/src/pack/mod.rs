//! Picks a kernel for each int8 convolution and packs its weights for it.

mod bounds;
mod overlap;
mod prune;

pub use prune::prune;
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
    /// The path of the step's type under `thumbnet::int8`, up to its last generic argument.
    step: String,
    /// The first argument of the step's constructor.
    plan: String,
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
pub fn pack(layer: &Layer, _backend: Backend, _goal: Goal) -> Result<Packed, Overflow> {
    bounds::prove(layer)?;
    let mut constants: Vec<u32> = bytemuck::cast_slice(layer.multipliers).to_vec();
    constants.extend(bytemuck::cast_slice::<_, u32>(layer.bias));
    constants.extend(
        layer
            .weights
            .chunks(4)
            .map(|w| u32::from_le_bytes(std::array::from_fn(|i| w.get(i).map_or(0, |&w| w as u8)))),
    );
    Ok(Packed {
        kernel: "portable",
        scratch_bytes: 0,
        lead: overlap::pixel_by_pixel(&layer.spec),
        constants,
        spec: layer.spec,
        step: "Portable<".into(),
        plan: format!("{:?}", layer.spec).replace("sharing: ", "sharing: Sharing::"),
    })
}

impl Packed {
    /// Runs a layer that was packed for [`Backend::Portable`].
    ///
    /// # Panics
    /// If it was packed for another back end, or does not lie inside the arena.
    pub fn run(&self, arena: &mut [u32], at: Placement) {
        assert_eq!(self.kernel, "portable", "the host runs only the portable kernel");
        Layer::from_words(self.spec, &self.constants)
            .and_then(|layer| layer.run(arena, at))
            .expect("the layer lies inside the arena");
    }

    /// The step as Rust source. `arena_words` is an expression for the length of the `[u32; N]`
    /// arena, and `constants` a constant `&'static [u32]` expression for [`Self::constants`].
    pub fn source(&self, at: Placement, arena_words: &str, constants: &str) -> Source {
        let name = self.step.split('<').next().unwrap_or_default();
        Source {
            ty: format!("int8::{}{{ {arena_words} }}>", self.step),
            value: format!("int8::{name}::new({}, {at:?}, {constants})", self.plan),
        }
    }
}
