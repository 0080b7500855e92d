//! Limits on flash, RAM and cycles.

use std::fmt;

use anyhow::Result;
use thumbnet_build::Model;
use thumbnet_build::compile::Goal;
use thumbnet_firmware::{Cpu, Runner, Work};

/// What a model may cost, as `thumbnet bench` measures it.
#[derive(Clone, Debug, clap::Args)]
pub struct Budget {
    /// The most flash, such as 20000 or 16K
    #[arg(long, visible_alias = "max-flash", value_name = "BYTES", value_parser = parse_bytes, help_heading = "Budget")]
    pub flash: Option<usize>,
    /// The most RAM, with the stack
    #[arg(long, visible_alias = "max-ram", value_name = "BYTES", value_parser = parse_bytes, help_heading = "Budget")]
    pub ram: Option<usize>,
    /// The most modelled cycles for one inference
    #[arg(long, visible_alias = "max-cycles", help_heading = "Budget")]
    pub cycles: Option<u64>,
    /// The core that the budget is for
    #[arg(long, default_value = "m4", help_heading = "Budget")]
    pub cpu: Cpu,
    /// Score, measure and save each model as int8
    #[arg(long, help_heading = "Budget")]
    pub int8: bool,
}

/// What a model costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// Bytes of flash.
    pub flash: usize,
    /// Bytes of RAM.
    pub ram: usize,
    /// Modelled cycles. Without them no firmware was built, and the sizes are lower bounds.
    pub cycles: Option<u64>,
}

impl Budget {
    /// No limits.
    pub const NONE: Self = Self { flash: None, ram: None, cycles: None, cpu: Cpu::M4, int8: false };

    /// The model's cost, if there is any limit. Firmware is built and run unless the weights or
    /// the arena are already too large.
    pub fn cost(&self, model: &Model) -> Result<Option<Cost>> {
        if (self.flash, self.ram, self.cycles) == (None, None, None) {
            return Ok(None);
        }
        let program = model.compile(self.cpu.backend(), Goal::Speed)?;
        let least =
            Cost { flash: program.constant_bytes(), ram: program.arena_bytes(), cycles: None };
        if !self.allows(least) {
            return Ok(Some(least));
        }
        let measured = Runner::new(self.cpu).measure(
            model,
            Work::Inference(Goal::Speed.into()),
            None,
            false,
        )?;
        Ok(Some(Cost {
            flash: measured.flash_bytes(),
            ram: measured.ram_bytes(),
            cycles: Some(measured.cycles.total),
        }))
    }

    /// Whether `cost` is within every limit.
    pub fn allows(&self, cost: Cost) -> bool {
        self.flash.is_none_or(|limit| cost.flash <= limit)
            && self.ram.is_none_or(|limit| cost.ram <= limit)
            && self.cycles.zip(cost.cycles).is_none_or(|(limit, cycles)| cycles <= limit)
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { flash, ram, cycles } = self;
        match cycles {
            Some(cycles) => write!(f, "{flash} B flash, {ram} B RAM, {cycles} cycles"),
            None => write!(f, "at least {flash} B flash, {ram} B RAM"),
        }
    }
}

/// A size such as `20000` or `16K`.
pub fn parse_bytes(text: &str) -> Result<usize, String> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = match &*text[digits.len()..].to_lowercase() {
        "" | "b" => Some(1),
        "k" | "kb" | "kib" => Some(1 << 10),
        "m" | "mb" | "mib" => Some(1 << 20),
        _ => None,
    };
    let bytes =
        digits.parse().ok().zip(unit).and_then(|(count, unit): (usize, _)| count.checked_mul(unit));
    bytes.ok_or_else(|| "give a number of bytes, such as 20000 or 16K".into())
}
