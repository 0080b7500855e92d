//! The cores that firmware is built for.

use std::fmt;

use thumbnet_build::compile::Backend;

/// A Cortex-M core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[non_exhaustive]
pub enum Cpu {
    /// Cortex-M0 and M0+
    #[value(name = "m0plus")]
    M0Plus,
    /// Cortex-M3
    M3,
    /// Cortex-M4 with its FPU
    M4,
    /// Cortex-M33 with the DSP extension and its FPU
    M33,
    /// Cortex-M55 with Helium and its FPU
    M55,
}

impl Cpu {
    /// Every core.
    pub const ALL: [Self; 5] = [Self::M0Plus, Self::M3, Self::M4, Self::M33, Self::M55];

    /// One core for each set of kernels. The M33 has the M4's.
    pub const DISTINCT: [Self; 4] = [Self::M0Plus, Self::M3, Self::M4, Self::M55];

    /// The Rust target.
    pub fn target(self) -> &'static str {
        match self {
            Self::M0Plus => "thumbv6m-none-eabi",
            Self::M3 => "thumbv7m-none-eabi",
            Self::M4 => "thumbv7em-none-eabihf",
            Self::M33 | Self::M55 => "thumbv8m.main-none-eabihf",
        }
    }

    /// What rustc must be told beyond the target.
    pub fn rustflags(self) -> &'static [&'static str] {
        match self {
            Self::M33 => &["-Ctarget-cpu=cortex-m33"],
            Self::M55 => &["-Ctarget-cpu=cortex-m55"],
            _ => &[],
        }
    }

    /// Whether its target uses an FPU.
    pub fn has_fpu(self) -> bool {
        self.target().ends_with("hf")
    }

    /// The kernels that run on it.
    pub fn backend(self) -> Backend {
        Backend::for_target(self.target(), &self.rustflags().join(" "))
    }

    /// A QEMU machine with this core and 4 MiB each of flash and RAM. ARMv6-M code runs on an M3.
    pub fn machine(self) -> &'static str {
        match self {
            Self::M0Plus | Self::M3 => "mps2-an385",
            Self::M4 => "mps2-an386",
            Self::M33 => "mps2-an505",
            Self::M55 => "mps3-an547",
        }
    }

    /// Where flash and RAM start on [`Self::machine`].
    pub fn origins(self) -> (u32, u32) {
        match self {
            Self::M33 => (0x1000_0000, 0x3800_0000),
            Self::M55 => (0x2800_0000, 0x2100_0000),
            _ => (0, 0x2000_0000),
        }
    }

    /// Where [`Self::machine`] looks for the vector table: at the start of flash, or of a smaller
    /// memory for code.
    pub fn boot_address(self) -> u32 {
        if self == Self::M55 { 0 } else { self.origins().0 }
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = clap::ValueEnum::to_possible_value(self).ok_or(fmt::Error)?;
        f.pad(value.get_name())
    }
}
