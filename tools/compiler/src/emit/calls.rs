//! The part of a generated module that does the work: a function for each call, and the ways to run
//! them.

use std::collections::HashMap;
use std::fmt::{self, Write};

use thumbnet::int8::Placement;

use super::interface::suffix;
use crate::lower::call::{Call, Work};
use crate::program::{Location, Program};

impl Program {
    pub(super) fn write_steps(&self, out: &mut String, constants: &[&[u32]]) -> fmt::Result {
        let numbers: HashMap<&[u32], usize> = constants.iter().copied().zip(0..).collect();
        for (part, call) in self.start.iter().enumerate() {
            write_call(out, &format!("start_{part}"), call, &numbers)?;
        }
        let mut arms = String::new();
        for (step, summary) in self.summaries.iter().enumerate() {
            writeln!(out, "\n// {}, giving {:?}", summary.kind, summary.shape)?;
            for (name, call) in self.call_names(step).zip(&self.steps[step]) {
                write_call(out, &name, call, &numbers)?;
            }
        }
        for (task, name) in (0..self.steps.len()).flat_map(|step| self.call_names(step)).enumerate()
        {
            writeln!(arms, "        {task} => {name}(arena, state, turn, Some(rows)),")?;
        }
        let tasks = self.tasks();
        write!(
            out,
            include_str!("templates/turns.txt"),
            start = self.start_body(),
            calls = self.turns_body(),
            task_count = tasks.len(),
            tasks = tasks.iter().map(|(_, _, task)| format!("    {task:?},\n")).collect::<String>(),
            arms = arms,
        )?;
        self.write_entries(out)
    }

    /// The functions that firmware runs the model with, other than a stream's `push`.
    fn write_entries(&self, out: &mut String) -> fmt::Result {
        let [state_parameter, state_argument, state_words] = match self.state_bytes {
            0 => ["", "", "[]"],
            _ => [", state: &mut State", ", state", "state.0"],
        };
        if self.stream.is_none() {
            write!(
                out,
                include_str!("templates/run.txt"),
                state_parameter = state_parameter,
                state_argument = state_argument,
                state_words = state_words
            )?;
        }
        match (self.slices, self.stream) {
            (None, _) => Ok(()),
            (Some((cycles, work_cycles)), Some(_)) => write!(
                out,
                include_str!("templates/sliced_push.txt"),
                cycles = cycles,
                work_cycles = work_cycles,
                chunk_loop = self.chunk_loop()
            ),
            (Some((cycles, work_cycles)), None) => write!(
                out,
                include_str!("templates/sliced_run.txt"),
                cycles = cycles,
                work_cycles = work_cycles,
                state_parameter = state_parameter,
                state_argument = state_argument,
                state_words = state_words
            ),
        }
    }

    fn call_names(&self, step: usize) -> impl Iterator<Item = String> {
        (0..self.steps[step].len()).map(move |part| format!("step_{step}{}", suffix(part)))
    }

    fn start_body(&self) -> String {
        if self.start.is_empty() {
            return "    false\n".into();
        }
        let memory = if self.stream.is_some() { "arena" } else { "state" };
        let calls =
            (0..self.start.len()).map(|part| format!("start_{part}(arena, state, 0, None);\n"));
        let body = block("if is_due", &calls.collect::<String>());
        indent(&format!("let is_due = {memory}.last() == Some(&0);\n{body}is_due\n"))
    }

    fn turns_body(&self) -> String {
        let chunk_turns = self.chunk_loop().1;
        let (mut before, mut text) = (None, String::from("start(arena, state);\n"));
        for (steps, turns) in self.runs() {
            let body: String = steps.map(|step| self.step_text(step, turns)).collect();
            if turns == 1 {
                text += &body;
            } else if chunk_turns > 1 && before.is_none() {
                let first = block("if turns.start == 0", &std::mem::take(&mut text));
                before = Some(first + &block("for turn in turns.clone()", &body));
            } else {
                // A count that the optimiser can see would have it write out every turn.
                text += &block(&format!("for turn in 0..::core::hint::black_box({turns})"), &body);
            }
        }
        indent(&match before {
            Some(before) => before + &block(&format!("if turns.end == {chunk_turns}"), &text),
            None => text,
        })
    }

    /// The calls of a step in a run of so many turns.
    fn step_text(&self, step: usize, turns: usize) -> String {
        let turn = if turns > 1 { "turn" } else { "0" };
        let calls =
            self.call_names(step).map(|name| format!("{name}(arena, state, {turn}, None);\n"));
        let text = calls.collect::<String>() + &format!("after_step({step});\n");
        match self.summaries[step].active_turns() {
            active if active.len() == turns => text,
            active => block(&format!("if ({active:?}).contains(&{turn})"), &text),
        }
    }
}

pub(super) fn indent(text: &str) -> String {
    let line = |line: &str| format!("{}{line}\n", if line.is_empty() { "" } else { "    " });
    text.lines().map(line).collect()
}

fn block(head: &str, body: &str) -> String {
    format!("{head} {{\n{}}}\n", indent(body))
}

/// Writes a function that makes a call, for some rows or for all. `numbers` names the constants.
fn write_call(
    out: &mut String,
    name: &str,
    call: &Call<Location>,
    numbers: &HashMap<&[u32], usize>,
) -> fmt::Result {
    let data =
        |words: &[u32]| numbers.get(words).map_or("&[]".into(), |n| format!("DATA_{n}.values()"));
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
                Location::Flash(ref table),
                Location::Flash(ref constants),
            ],
        ) => {
            let at = Placement { input, output, scratch };
            let [table, constants] = [table, constants].map(|words| data(words.words()));
            writeln!(out, "    static STEP: Tiled<{plan}, ARENA_WORDS> =")?;
            writeln!(out, "        Tiled::new({input_zero_point}, {at:?}, {table}, {constants});")?;
            writeln!(out, "    STEP.call(arena, rows);")?;
        }
        (
            Work::Helium { plan, .. },
            &[
                Location::Arena(input),
                Location::Arena(output),
                Location::Arena(scratch),
                Location::Flash(ref constants),
            ],
        ) => {
            let (at, constants) = (Placement { input, output, scratch }, data(constants.words()));
            writeln!(out, "    static STEP: HeliumLayer<{plan}, ARENA_WORDS> =")?;
            writeln!(out, "        HeliumLayer::new({at:?}, {constants});")?;
            writeln!(out, "    STEP.call(arena, rows);")?;
        }
        (Work::Tiled { .. } | Work::Helium { .. }, _) => {
            unreachable!("a tiled layer cannot reach the state")
        }
    }
    writeln!(out, "}}")
}
