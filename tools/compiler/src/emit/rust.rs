//! Writes a program as a Rust module, with its constants in files beside it.

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::fs;
use std::path::{Path, PathBuf};

use thumbnet::int8::Placement;

use super::interface::suffix;
use crate::error::ensure;
use crate::lower::call::{Call, Work};
use crate::program::{Location, Port, Program};
use crate::{Error, Result};

const KEYWORDS: &str = "_ Self abstract as async await become box break const continue crate do \
    dyn else enum extern false final fn for gen if impl in let loop macro match mod move mut \
    override priv pub ref return self static struct super trait true try type typeof unsafe \
    unsized use virtual where while yield";

impl Program {
    /// Writes `NAME.rs`, which holds `pub mod NAME`, and its constants into `folder`. Returns the
    /// path of `NAME.rs`.
    pub fn emit(&self, name: &str, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = folder.as_ref();
        let files = self.files(name)?;
        fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder))?;
        for (file, bytes) in &files {
            let path = folder.join(file);
            // An untouched file spares the firmware a rebuild.
            if !fs::read(&path).is_ok_and(|old| old == *bytes) {
                fs::write(&path, bytes).map_err(|error| Error::from(error).in_file(&path))?;
            }
        }
        Ok(folder.join(&files[0].0))
    }

    /// The name and contents of each file that [`emit`](Self::emit) writes, `NAME.rs` first.
    pub fn files(&self, name: &str) -> Result<Vec<(String, Vec<u8>)>> {
        ensure!(
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !KEYWORDS.split(' ').any(|keyword| keyword == name),
            "{name:?} cannot name a Rust module: use ASCII letters, digits and `_`, with no digit \
             first, and no keyword"
        );
        let constants = self.constants();
        let mut body = String::new();
        self.write_body(&mut body, name, &constants).expect("a string takes any text");
        let indent = |line: &str| format!("{}{line}\n", if line.is_empty() { "" } else { "    " });
        let source = format!(
            "/// A model, compiled by thumbnet-build for the {:?} back end.\n\
             #[allow(dead_code, unused_imports, unused_mut, unused_variables)]\n\
             #[allow(clippy::all, clippy::pedantic)]\n\
             pub mod {name} {{\n{}}}\n",
            self.backend,
            body.lines().map(indent).collect::<String>(),
        );
        let blobs = constants.iter().enumerate().map(|(index, words)| {
            (format!("{name}.{index}.bin"), bytemuck::cast_slice(words).to_vec())
        });
        Ok([(format!("{name}.rs"), source.into_bytes())].into_iter().chain(blobs).collect())
    }

    fn write_body(&self, out: &mut String, name: &str, constants: &[&[u32]]) -> fmt::Result {
        let bytes = |ports: &[Port]| ports.iter().map(Port::bytes).sum::<usize>();
        write!(
            out,
            include_str!("templates/head.txt"),
            arena_bytes = self.arena_bytes,
            input_bytes = bytes(&self.inputs),
            output_bytes = bytes(&self.outputs),
            steps = self.steps.len(),
        )?;
        self.write_about(out)?;
        self.write_ports(out)?;
        if self.state_bytes > 0 {
            write!(out, include_str!("templates/state.txt"), state_bytes = self.state_bytes)?;
        }
        for (index, words) in constants.iter().enumerate() {
            let (bytes, file) = (4 * words.len(), format!("{name}.{index}.bin"));
            let value = format!("Aligned(*include_bytes!({file:?}))");
            writeln!(out, "static DATA_{index}: Aligned<{bytes}> = {value};")?;
        }
        self.write_steps(out, constants)
    }

    fn write_steps(&self, out: &mut String, constants: &[&[u32]]) -> fmt::Result {
        let numbers: HashMap<&[u32], usize> = constants.iter().copied().zip(0..).collect();
        let (mut start, mut calls, mut rows) = (String::new(), String::new(), String::new());
        let has_state = self.state_bytes > 0;
        writeln!(start, "    let state = &mut {};", if has_state { "state.0" } else { "[]" })?;
        if !self.start.is_empty() {
            writeln!(out, "\n// The initial values of the state.")?;
            writeln!(start, "    if state[STATE_BYTES / 4 - 1] == 0 {{")?;
            for (part, call) in self.start.iter().enumerate() {
                write_call(out, &format!("start_{part}"), call, &numbers)?;
                writeln!(start, "        start_{part}(arena, state, 0, None);")?;
            }
            writeln!(start, "    }}")?;
        }
        for (steps, turns) in self.runs() {
            let (indent, turn) = if turns > 1 { ("        ", "turn") } else { ("    ", "0") };
            if turns > 1 {
                // A count that the optimiser can see would have it write out every turn.
                let head = format!("    for turn in 0..::core::hint::black_box({turns}) {{\n");
                [&mut calls, &mut rows].into_iter().for_each(|text| text.push_str(&head));
            }
            for step in steps {
                writeln!(
                    out,
                    "\n// {}, giving {:?}",
                    self.summaries[step].kind, self.summaries[step].shape
                )?;
                for (part, call) in self.steps[step].iter().enumerate() {
                    let (name, count) = (format!("step_{step}{}", suffix(part)), call.work.rows());
                    write_call(out, &name, call, &numbers)?;
                    writeln!(calls, "{indent}{name}(arena, state, {turn}, None);")?;
                    writeln!(
                        rows,
                        "{indent}(0..{count}).for_each(|row| {name}(arena, state, {turn}, Some(row..row + 1)));"
                    )?;
                }
                writeln!(calls, "{indent}after_step({step});")?;
            }
            if turns > 1 {
                [&mut calls, &mut rows].into_iter().for_each(|text| text.push_str("    }\n"));
            }
        }
        write!(
            out,
            include_str!("templates/run.txt"),
            state_parameter = if has_state { ", state: &mut State" } else { "" },
            state_argument = if has_state { ", state" } else { "" },
            start = start,
            calls = calls,
            rows = rows,
        )
    }
}

/// Writes a function that makes a call, for some rows or for all. `numbers` names the constants.
fn write_call(
    out: &mut String,
    name: &str,
    call: &Call<Location>,
    numbers: &HashMap<&[u32], usize>,
) -> fmt::Result {
    let data = |words| format!("DATA_{}.values()", numbers[words]);
    writeln!(out, "#[inline(always)]")?;
    writeln!(
        out,
        "fn {name}(arena: &mut [u32; ARENA_WORDS], state: &mut [u32], turn: usize, rows: Option<Range<usize>>) {{"
    )?;
    match (&call.work, &call.operands[..]) {
        (Work::Step(step), operands) => {
            let operand = |location| match location {
                &Location::Arena(offset) => format!("InArena({offset})"),
                Location::State(offset) => format!("InState({offset})"),
                Location::Flash(constant) => format!("Flash({})", data(constant.words())),
            };
            let operands: Vec<String> = operands.iter().map(operand).collect();
            writeln!(out, "    let step = const {{ &{} }};", step.source)?;
            writeln!(
                out,
                "    call(step, Frame {{ arena, state, operands: &[{}], turn }}, rows);",
                operands.join(", ")
            )?;
        }
        (
            Work::Tiled { plan, input_zero_point, .. },
            &[
                Location::Arena(input),
                Location::Arena(output),
                Location::Arena(scratch),
                Location::Flash(ref constants),
            ],
        ) => {
            let (at, constants) = (Placement { input, output, scratch }, data(constants.words()));
            writeln!(out, "    static STEP: Tiled<{plan}, ARENA_WORDS> =")?;
            writeln!(out, "        Tiled::new({input_zero_point}, {at:?}, {constants});")?;
            writeln!(out, "    STEP.call(arena, rows);")?;
        }
        (Work::Tiled { .. }, _) => unreachable!("a tiled layer cannot reach the state"),
    }
    writeln!(out, "}}")
}
