//! The options of every command that compiles a model.

use thumbnet_build::compile::{Goal, Options};
use thumbnet_fit::parse_bytes;

#[derive(clap::Args)]
#[group(id = "plan")]
#[command(next_help_heading = "Compiling")]
pub struct PlanArgs {
    /// Take the input a row at a time, and answer when the window fills and after every N rows,
    /// or frames of a front end
    #[arg(long, value_name = "N")]
    hop: Option<usize>,
    /// The most RAM for the arena, any state and the stack, such as 18000 or 32K
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    ram: Option<usize>,
    /// The most flash for constants and code
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    flash: Option<usize>,
    /// Run in slices of at most this many cycles
    #[arg(long, value_name = "CYCLES")]
    slice: Option<u32>,
    /// Leave out the model's front end and event rule, so that it takes features
    #[arg(long)]
    no_front: bool,
    /// Trade speed for the smallest flash
    #[arg(long)]
    small: bool,
}

impl PlanArgs {
    pub fn options(&self) -> Options {
        let mut options = Options::from(if self.small { Goal::Size } else { Goal::Speed });
        (options.hop, options.ram, options.flash, options.slice) =
            (self.hop, self.ram, self.flash, self.slice);
        options.features = self.no_front;
        options
    }
}
