//! Keeps ids, counters and clocks from becoming inputs unasked.
//!
//! From such a column a model learns when each class was recorded, scores well on held-out rows,
//! and fails in use. A column is left out if its name and its values agree that it is one. If only
//! one of them says so, the user is asked.

mod pattern;

use anstream::eprintln;
use anyhow::{Result, bail};
use thumbnet::window::Shape;

use self::pattern::{Pattern, dependence};
use crate::dataset::{Dataset, Targets};
use crate::message::quote;
use crate::read::{fold, words};

/// Words that name only an id or a clock, and words that may also name a measurement.
const IDS: &str = "id idnum uid uuid rowid unnamed";
const ID_HINTS: &str = "index idx i n no nr num number row line record entry sample seq sequence \
    counter frame packet serial key take subject person participant patient user session recording \
    trial run";
const CLOCKS: &str = "timestamp timestamps datetime unixtime uptime millis micros";
const CLOCK_HINTS: &str = "t ts time times date clock epoch unix elapsed tick ticks ms us ns msec \
    usec sec secs second seconds milliseconds microseconds";

/// Fewer rows than this may rise evenly by chance.
const ENOUGH: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Input,
    LeftOut(&'static str),
    Unclear(&'static str),
}

/// The rows of a table, with their `exact` values.
struct Table<'a> {
    data: &'a Dataset,
    exact: &'a [f64],
    windowed: bool,
}

/// Whether a name is a clock's and nothing else's, as "Time (s)" is and "response time" is not.
pub fn is_clock_name(name: &str) -> bool {
    let among = |list: &str, word: &String| list.split(' ').any(|known| known == word);
    let words = words(name);
    let is_hint = |word: &String| among(CLOCK_HINTS, word) || among("µs μs nanos stamp", word);
    words.iter().any(|word| among(CLOCKS, word)) || (!words.is_empty() && words.iter().all(is_hint))
}

/// Removes the ids and clocks from `data`, and from the `exact` values of its inputs.
/// Those to `keep` stay, and a known `clock` needs no judging.
pub fn remove(
    data: &mut Dataset,
    exact: &mut Vec<f64>,
    keep: &[String],
    clock: Option<&str>,
    windowed: bool,
) -> Result<()> {
    let table = Table { data, exact, windowed };
    let verdict = |(column, name): (usize, &String)| {
        let is_kept = keep.iter().any(|kept| fold(kept) == fold(name));
        match is_kept {
            true => Verdict::Input,
            false if clock == Some(name.as_str()) => Verdict::LeftOut(CLOCK),
            false => table.judge(column),
        }
    };
    let verdicts = Vec::from_iter(data.features.iter().enumerate().map(verdict));
    let none_left = !verdicts.contains(&Verdict::Input);
    for (name, verdict) in data.features.iter().map(|name| quote(name)).zip(&verdicts) {
        match verdict {
            Verdict::Input => {}
            Verdict::LeftOut(kind) if !none_left => {
                eprintln!("Left out {name}, which is {kind}; --keep makes it an input.");
            }
            Verdict::LeftOut(kind) | Verdict::Unclear(kind) => bail!(
                "column {name} looks like {kind}, from which a model would learn only the order of \
                 recording; leave it out with --ignore {name}, or make it an input with --keep \
                 {name}{}",
                if *kind == TAKE { "; --group holds out whole takes" } else { "" }
            ),
        }
    }
    keep_inputs(&mut data.inputs, &verdicts);
    keep_inputs(exact, &verdicts);
    keep_inputs(&mut data.features, &verdicts);
    data.shape = Shape::flat(data.features.len());
    Ok(())
}

fn keep_inputs<T>(rows: &mut Vec<T>, verdicts: &[Verdict]) {
    let mut verdicts = verdicts.iter().cycle();
    rows.retain(|_| verdicts.next() == Some(&Verdict::Input));
}

const ID: &str = "an id";
const TAKE: &str = "the number of a take or subject";
const CLOCK: &str = "a clock";
const COUNTER: &str = "a counter or a clock";

impl Table<'_> {
    fn column(&self, column: usize) -> Vec<f64> {
        self.exact[column..].iter().step_by(self.data.features.len()).copied().collect()
    }

    fn judge(&self, column: usize) -> Verdict {
        let words = words(&self.data.features[column]);
        let among = |list: &str, word: &String| list.split(' ').any(|known| known == word);
        let has = |list| words.iter().any(|word| among(list, word));
        // The last word says what a name is of, as in "sample number" and "sample rate".
        let ends_in = |list| words.last().is_some_and(|word| among(list, word));
        // A clock's name may also end in its unit, as in "time (s)".
        let hints_clock =
            ends_in(CLOCK_HINTS) || words.first().is_some_and(|it| among(CLOCK_HINTS, it));
        let is_named = has(IDS) || has(CLOCKS) || ends_in(ID_HINTS) || hints_clock;

        let values = self.column(column);
        let pattern = Pattern::of(&values, is_named);
        let Pattern { whole, rises, ticks, even, unique, consecutive, .. } = pattern;
        let id = if pattern.distinct { ID } else { TAKE };
        let is_alone = self.data.features.len() == 1;
        // A curve may well be fitted against time, or against the number of a step.
        let is_curve = matches!(self.data.targets, Targets::Values { .. }) && !self.windowed;
        let decide = |is_sure: bool, kind| match is_curve {
            true if is_alone => Verdict::Input,
            false if is_sure => Verdict::LeftOut(kind),
            _ => Verdict::Unclear(kind),
        };
        if has(IDS) && whole {
            let is_sure = rises || pattern.distinct || values.iter().all(|it| *it == values[0]);
            if is_sure { Verdict::LeftOut(id) } else { Verdict::Unclear(id) }
        } else if has(CLOCKS) || (hints_clock && (rises || ticks || even || unique)) {
            decide(has(CLOCKS) || ticks || even, CLOCK)
        } else if ends_in(ID_HINTS)
            && whole
            && (rises || ticks || unique || self.marks_takes(&values))
        {
            decide(consecutive, id)
        } else if is_alone || values.len() < ENOUGH {
            Verdict::Input
        } else {
            self.judge_by_values(column, &values, pattern)
        }
    }

    /// The verdict on a column whose name says nothing.
    fn judge_by_values(&self, column: usize, values: &[f64], pattern: Pattern) -> Verdict {
        let Pattern { whole, distinct, rises, ticks, even, unique, consecutive } = pattern;
        let counts_rows =
            distinct && consecutive && values.iter().any(|it| (0.0..=1.0).contains(it));
        let steps_evenly = even || (ticks && (distinct || self.windowed));
        let is_suspect = match &self.data.targets {
            Targets::Classes { .. } if whole && self.marks_takes(values) => {
                return Verdict::Unclear(TAKE);
            }
            Targets::Classes { .. } => steps_evenly || unique || (rises && self.windowed),
            _ if self.windowed => steps_evenly,
            // A calibration sweeps an input evenly too, but then something follows it.
            Targets::Values { names, values: targets } => {
                let target = |n: usize| {
                    Vec::from_iter(
                        targets[n..].iter().step_by(names.len()).map(|&it| f64::from(it)),
                    )
                };
                steps_evenly && !(0..names.len()).any(|n| dependence(values, &target(n)) > 0.05)
            }
            Targets::None => {
                steps_evenly && !self.others(column).any(|other| dependence(values, &other) > 0.6)
            }
        };
        if counts_rows || is_suspect { Verdict::Unclear(COUNTER) } else { Verdict::Input }
    }

    /// Whether `values` come in several blocks, each with a value of its own and within one class.
    fn marks_takes(&self, values: &[f64]) -> bool {
        let Some(labels) = self.data.labels() else { return false };
        let mut blocks = Vec::from_iter(values.chunk_by(|a, b| a == b).map(|block| block[0]));
        let is_pure = |row: usize| values[row] != values[row - 1] || labels[row] == labels[row - 1];
        let are_blocks = (5..=values.len() / 4).contains(&blocks.len());
        are_blocks && (1..values.len()).all(is_pure) && {
            blocks.sort_unstable_by(f64::total_cmp);
            blocks.windows(2).all(|pair| pair[0] < pair[1])
        }
    }

    /// The inputs other than `column`.
    fn others(&self, column: usize) -> impl Iterator<Item = Vec<f64>> {
        (0..self.data.features.len()).filter(move |&it| it != column).map(|it| self.column(it))
    }
}
