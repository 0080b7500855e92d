//! Files to takes, each with its class and its group.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use thumbnet_build::signal::Front;

use super::Take;
use super::find::File;
use super::load::{Loaded, Run};
use crate::recording::Label;

/// A label on sound may miss this many seconds of its word at each end.
const SLACK: f64 = 0.1;

/// A take, with all that is known of it as text.
pub struct Piece {
    pub take: Take,
    pub class: Option<String>,
    pub group: Option<String>,
    /// Whether it lies between the labels of a track, so that nothing happens in it.
    pub is_gap: bool,
}

/// The takes of a file: its labels and the gaps between them if it is `labelled` by a track, or else its runs.
pub fn pieces(file: &File, loaded: Loaded, front: &Front, labelled: bool) -> Result<Vec<Piece>> {
    let (Loaded { mut samples, runs }, channels) = (loaded, front.channels());
    let mut parts = Vec::new();
    match Label::track_beside(&file.path).filter(|_| labelled) {
        Some(track) => {
            let labels = Label::read_track(&track)?;
            let stretches = stretches(&labels, samples.len() / channels, front);
            for (readings, class) in stretches.with_context(|| track.display().to_string())? {
                let run = runs.get(runs.partition_point(|run| run.readings.end <= readings.start));
                let (group, is_gap) = (run.and_then(|run| run.group.clone()), class.is_none());
                parts.push((Run { readings, class, group }, is_gap));
            }
        }
        None => parts.extend(
            runs.into_iter()
                .map(|run| (Run { class: file.class.clone().or(run.class), ..run }, false)),
        ),
    }
    let piece = |(Run { readings, class, group }, is_gap): (Run, bool)| {
        let samples = match readings.start * channels..readings.end * channels {
            all if all.len() == samples.len() => std::mem::take(&mut samples),
            part => samples[part].into(),
        };
        let take = Take { file: file.name.clone(), offset: readings.start, group: None, samples };
        Piece { take, class, group, is_gap }
    };
    Ok(parts.into_iter().filter(|part| !part.0.readings.is_empty()).map(piece).collect())
}

/// The readings of each label with its class, and of each gap with none.
fn stretches(
    labels: &[Label],
    length: usize,
    front: &Front,
) -> Result<Vec<(Range<usize>, Option<String>)>> {
    let rate = f64::from(front.rate().unwrap_or(1.0));
    let slack = if let Front::Audio(_) = front { (SLACK * rate) as usize } else { 0 };
    let (mut stretches, mut taken, mut free) = (Vec::new(), 0, 0);
    for &Label { start, end, ref class } in labels {
        ensure!(
            front.rate().is_some() || (start.fract() == 0.0 && end.fract() == 0.0),
            "the label at {start} is in seconds, and the recording has no clock; give --rate"
        );
        ensure!(start < end, "the label at {start} is a point; stretch it over all of its event");
        ensure!(!class.is_empty(), "the label at {start} has no text; give it its class");
        let [first, last] = [start, end].map(|time| (time * rate).round() as usize);
        ensure!(
            first < length,
            "the label at {start} is after the end of the recording, at {:.3}",
            length as f64 / rate
        );
        // Takes must share no samples, or a split would divide them. Labels may touch carelessly.
        let readings = first.max(taken)..last.min(length);
        ensure!(
            2 * readings.len() >= last.min(length) - first,
            "the label at {start} lies over the one before it"
        );
        stretches.push((free..first.saturating_sub(slack), None));
        (taken, free) = (readings.end, readings.end + slack);
        stretches.push((readings, Some(class.clone())));
    }
    stretches.push((free..length, None));
    Ok(stretches)
}
