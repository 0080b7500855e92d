//! Audacity's label tracks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::message::quote;
use crate::read::{load, number, spelling, text};

/// A stretch of a recording, and what it holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    /// In seconds, or in readings of a sensor with no rate.
    pub start: f64,
    /// The same as `start` for a point.
    pub end: f64,
    /// Empty if the label has no text.
    pub class: String,
}

impl Label {
    /// The label track of a recording, if a `.txt` file of its name lies beside it.
    pub fn track_beside(recording: &Path) -> Option<PathBuf> {
        let tracks = ["txt", "TXT"].map(|extension| recording.with_extension(extension));
        tracks.into_iter().find(|track| {
            track.is_file()
                && !recording.extension().is_some_and(|it| it.eq_ignore_ascii_case("txt"))
        })
    }

    /// Reads a label track, in order of time. Each line is a start, an end and a text, between tabs.
    pub fn read_track(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        let path = path.as_ref();
        let read = || -> Result<_> {
            let bytes = load(path)?;
            let text =
                text(&bytes).map_err(|line| anyhow::anyhow!("line {line} is not UTF-8 text"))?;
            // A line that starts with a backslash has the frequencies of the label above it.
            let lines = (1..)
                .zip(text.lines())
                .filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('\\'));
            lines
                .map(|(at, line)| Self::parse(line).with_context(|| format!("line {at}")))
                .collect::<Result<Vec<_>>>()
        };
        let mut labels = read().with_context(|| path.display().to_string())?;
        labels.sort_by(|a, b| a.start.total_cmp(&b.start));
        Ok(labels)
    }

    fn parse(line: &str) -> Result<Self> {
        fn field(text: &str) -> (&str, &str) {
            text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""))
        }
        let (start, rest) = field(line);
        let Some(start) = number(start) else {
            bail!(
                "{} is not a label of Audacity's: a start, an end and a text, between tabs",
                quote(line)
            );
        };
        let (end, class) = field(rest);
        // Old versions save a point with no end.
        let (end, class) = number(end).map_or((start, rest), |end| (end, class));
        ensure!(start <= end, "the label ends at {end}, before it starts at {start}");
        ensure!(end >= 0.0, "the label ends at {end}, before the recording starts");
        Ok(Self { start: start.max(0.0), end, class: spelling(class.trim()) })
    }
}
