//! Which kernels a target gets. `build.rs` includes this file too, so it must stand alone.

/// The kernels that a target is built with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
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

impl Backend {
    /// The back end for a target triple and its flags.
    ///
    /// `cfg(target_feature = "dsp")` is always false on stable, so the names decide.
    pub fn for_target(target: &str, rustflags: &str) -> Self {
        let has_dsp = |cpu: &str| {
            let names = ["cortex-m33", "cortex-m35p", "cortex-m55", "cortex-m85"];
            names.iter().any(|name| cpu.starts_with(name))
        };
        match target.split('-').next().unwrap_or_default() {
            "thumbv6m" | "thumbv8m.base" => Self::Armv6m,
            "thumbv7em" => Self::Dsp,
            "thumbv8m.main" if rustflags.split("target-cpu=").skip(1).any(has_dsp) => Self::Dsp,
            "thumbv7m" | "thumbv8m.main" => Self::Armv7m,
            _ => Self::Portable,
        }
    }

    /// The sets of instructions that its kernels may use, each of which is a `cfg` in this crate.
    pub const fn instruction_sets(self) -> &'static [&'static str] {
        match self {
            Self::Portable => &[],
            Self::Armv6m => &["thumb"],
            Self::Armv7m => &["thumb", "thumb2"],
            Self::Dsp => &["thumb", "thumb2", "dsp"],
        }
    }
}
