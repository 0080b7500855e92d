//! The part of a generated module that takes samples and gives events.

use std::fmt::{self, Write};

use crate::program::Program;
use crate::signal::Listening;

impl Listening {
    pub(super) fn write(&self, out: &mut String, name: &str, program: &Program) -> fmt::Result {
        self.front.write(out, name, &self.design)?;
        let [trigger, new_trigger] =
            if self.has_events() { ["Trigger", "Trigger::new()"] } else { ["()"; 2] };
        write!(
            out,
            include_str!("templates/listener.txt"),
            listener_bytes = program.arena_bytes() + program.state_bytes(),
            rows = self.rows,
            lines = self.lines,
            trigger = trigger,
            new_trigger = new_trigger,
        )?;
        if program.slice_cycles().is_some() {
            write!(out, include_str!("templates/sliced_listener.txt"), rows = self.rows)?;
        }
        if let Some(rule) = &self.rule {
            let rule = format!("{:?}", rule.get()).replacen('[', "&[", 1);
            write!(out, include_str!("templates/events.txt"), rule = rule)?;
        }
        Ok(())
    }
}
