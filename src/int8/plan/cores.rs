//! Which kernels a target gets. `build.rs` includes this file too, so it must stand alone.

/// The kinds of core that have kernels of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Core {
    /// Cortex-M0, M0+ and M23.
    Armv6m,
    /// Cortex-M3, and an M33 without the DSP extension.
    Armv7m,
    /// Cortex-M4, M7 and M33.
    Dsp,
}

impl Core {
    /// The core behind a target triple and its flags, if it has kernels of its own.
    ///
    /// `cfg(target_feature = "dsp")` is always false on stable, so the names decide.
    pub fn for_target(target: &str, rustflags: &str) -> Option<Self> {
        let has_dsp = |cpu: &str| {
            let names = ["cortex-m33", "cortex-m35p", "cortex-m55", "cortex-m85"];
            names.iter().any(|name| cpu.starts_with(name))
        };
        match target.split('-').next()? {
            "thumbv6m" | "thumbv8m.base" => Some(Self::Armv6m),
            "thumbv7em" => Some(Self::Dsp),
            "thumbv8m.main" if rustflags.split("target-cpu=").skip(1).any(has_dsp) => {
                Some(Self::Dsp)
            }
            "thumbv7m" | "thumbv8m.main" => Some(Self::Armv7m),
            _ => None,
        }
    }
}
