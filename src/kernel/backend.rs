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
    /// Cortex-M52, M55 and M85 with the Helium vector extension.
    Helium,
}

impl Backend {
    /// The back end for a target triple and its flags.
    ///
    /// `cfg(target_feature = "dsp")` is always false on stable, and so is `"mve"`, so the names decide.
    pub fn for_target(target: &str, rustflags: &str) -> Self {
        let cpu = values(rustflags, "target-cpu=").last().unwrap_or_default();
        let is_any = |names: &[&str]| names.contains(&cpu);
        let mut has_helium = is_any(&["cortex-m52", "cortex-m55", "cortex-m85"]);
        // rustc ignores a name with a suffix, such as GCC's `+nomve`, but the core is plain.
        let names = ["cortex-m33", "cortex-m35p", "cortex-m52", "cortex-m55", "cortex-m85"];
        let mut has_dsp = names.iter().any(|name| cpu.starts_with(name));
        for feature in features(rustflags) {
            (has_dsp, has_helium) = match feature {
                "+mve" | "+mve.fp" => (true, true),
                "-mve" | "-fpregs" | "-fpregs16" | "-fpregs64" => (has_dsp, false),
                "-dsp" => (false, false),
                _ => continue,
            };
        }
        match target.split('-').next().unwrap_or_default() {
            "thumbv6m" | "thumbv8m.base" => Self::Armv6m,
            "thumbv7em" => Self::Dsp,
            "thumbv8m.main" if has_helium => Self::Helium,
            "thumbv8m.main" if has_dsp => Self::Dsp,
            "thumbv7m" | "thumbv8m.main" => Self::Armv7m,
            _ => Self::Portable,
        }
    }

    /// Whether the target has Helium for f32, which a core can lack though it has it for integers.
    #[doc(hidden)]
    pub fn has_float_vectors(target: &str, rustflags: &str) -> bool {
        let removals = ["-mve.fp", "-vfp", "-fp-armv8", "-fp16", "-fullfp16"];
        let is_removal = |feature: &str| removals.iter().any(|name| feature.starts_with(name));
        let is_given = features(rustflags).any(|feature| feature == "+mve.fp")
            || !features(rustflags).any(|feature| feature == "+mve");
        Self::for_target(target, rustflags) == Self::Helium
            && target.ends_with("eabihf")
            && is_given
            && !features(rustflags).any(is_removal)
    }

    /// The same core without its vectors, whose kernels take what those for vectors cannot.
    #[doc(hidden)]
    pub const fn scalar(self) -> Self {
        match self {
            Self::Helium => Self::Dsp,
            other => other,
        }
    }

    /// The sets of instructions that its kernels may use, each of which is a `cfg` in this crate.
    pub const fn instruction_sets(self) -> &'static [&'static str] {
        match self {
            Self::Portable => &[],
            Self::Armv6m => &["thumb"],
            Self::Armv7m => &["thumb", "thumb2"],
            Self::Dsp => &["thumb", "thumb2", "dsp"],
            Self::Helium => &["thumb", "thumb2", "dsp", "helium"],
        }
    }
}

/// What follows each `key` among the flags, which are parted by spaces or as cargo encodes them.
fn values<'a>(rustflags: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    rustflags.split([' ', '\x1f']).filter_map(move |flag| Some(flag.split_once(key)?.1))
}

fn features(rustflags: &str) -> impl Iterator<Item = &str> {
    values(rustflags, "target-feature=").flat_map(|list| list.split(','))
}

#[cfg(test)]
mod tests {
    use super::Backend::{self, *};

    #[test]
    fn only_a_core_with_helium_gets_it() {
        let target = "thumbv8m.main-none-eabihf";
        for (flags, backend, has_float_vectors) in [
            ("", Armv7m, false),
            ("-Ctarget-cpu=cortex-m33", Dsp, false),
            ("-Ctarget-cpu=cortex-m55", Helium, true),
            ("-C\x1ftarget-cpu=cortex-m85\x1f-Clink-arg=-Tlink.x", Helium, true),
            ("-Ctarget-cpu=cortex-m55 -Ctarget-cpu=cortex-m33", Dsp, false),
            ("-Ctarget-cpu=cortex-m55+nomve", Dsp, false),
            ("-Ctarget-cpu=cortex-m55 -Ctarget-feature=-mve", Dsp, false),
            ("-Ctarget-feature=-fp64,-fpregs -Ctarget-cpu=cortex-m55", Dsp, false),
            ("-Ctarget-cpu=cortex-m55 -Ctarget-feature=-dsp", Armv7m, false),
            ("-Ctarget-cpu=cortex-m52 -Ctarget-feature=-mve.fp", Helium, false),
            ("-Ctarget-feature=+mve", Helium, false),
            ("-Ctarget-feature=+mve.fp", Helium, true),
        ] {
            assert_eq!(Backend::for_target(target, flags), backend, "{flags}");
            assert_eq!(Backend::has_float_vectors(target, flags), has_float_vectors, "{flags}");
        }
        assert_eq!(Backend::for_target("thumbv7em-none-eabi", "-Ctarget-cpu=cortex-m55"), Dsp);
    }
}
