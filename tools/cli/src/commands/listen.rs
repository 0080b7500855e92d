//! `thumbnet listen`.

use std::iter;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use thumbnet::signal::Event;
use thumbnet_build::compile::Options;
use thumbnet_build::signal::{Front, Listener};
use thumbnet_build::{Model, Task};
use thumbnet_data::{EventMarks, Label, Recording};
use thumbnet_firmware::Cpu;

use super::inspect::printable;

/// A recording of sound that is shorter than this, or than two windows, is taken to be cut close
/// round its word.
const TAKE_SECONDS: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// A model with a front end, from `train` or `attach`
    model: PathBuf,
    /// A WAV file, or a table of a sensor's readings
    recording: PathBuf,
    /// An Audacity label track to mark the events against [default: the .txt file beside it]
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The channel of a WAV file to read, from 1 [default: the first]
    #[arg(long, value_name = "NUMBER")]
    channel: Option<NonZeroUsize>,
    /// Try this threshold in place of the model's own
    #[arg(long, allow_hyphen_values = true)]
    threshold: Option<f32>,
    /// Listen as firmware for this core, in QEMU
    #[arg(long)]
    cpu: Option<Cpu>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// What a listener made of a recording. Times are in seconds, or in readings if there is no rate.
struct Hearing {
    events: Vec<(f64, Event)>,
    length: f64,
}

pub fn run(args: Args) -> Result<()> {
    let mut model = Model::open(&args.model)?;
    if args.threshold.is_some() {
        model.about.events.get_or_insert_default().threshold = args.threshold;
    }
    let listener = model.listener(Options::new()).map_err(|error| error.in_file(&args.model))?;
    let listening = listener.listening().clone();
    ensure!(
        listening.has_events(),
        "{}: only a classifier or a detector has events",
        args.model.display()
    );
    let track = args.labels.clone().or_else(|| Label::track_beside(&args.recording));
    let labels = track.map(Label::read_track).transpose()?;

    let Hearing { events, length } = hear(&args, &model, listener)?;
    let rate = listening.front.rate();
    let marks = labels.map(|labels| {
        let lateness = listening.delay as f64 / f64::from(rate.unwrap_or(1.0));
        let events = Vec::from_iter(events.iter().map(|(time, event)| (*time, event.class)));
        EventMarks::of(&model.about, &labels, &events, length, lateness)
    });
    let name = |event: &Event| match &model.about.task {
        Task::Classify(names) => names[event.class].as_str(),
        _ => "anomaly",
    };
    let unit = if rate.is_some() { "seconds" } else { "readings" };
    if args.json {
        let each = |(time, event): &(f64, Event)| json!({ "time": time, "class": name(event), "score": event.score });
        let mut report = json!({ "events": Vec::from_iter(events.iter().map(each)), "length": length, "unit": unit });
        if let Some(marks) = marks {
            report["labels"] = marks.labels().into();
            report["right"] = marks.right.into();
            report["wrong"] = marks.wrong.into();
            report["missed"] = marks.missed.into();
            report["false_events"] = marks.false_events.into();
            report["false_events_an_hour"] = rate.map(|_| marks.false_events_an_hour()).into();
        }
        println!("{report:#}");
        return Ok(());
    }
    for (time, event) in &events {
        println!("{time:9.2}  {}  {:.2}", printable(name(event)), event.score);
    }
    match marks {
        Some(marks) => println!("{marks}"),
        None => println!(
            "{} event{} in {length:.1} {unit}",
            events.len(),
            if events.len() == 1 { "" } else { "s" }
        ),
    }
    Ok(())
}

fn hear(args: &Args, model: &Model, mut listener: Listener) -> Result<Hearing> {
    let listening = listener.listening().clone();
    let (front, [first, hop]) = (&listening.front, listening.readings());
    let options = thumbnet_data::Options { channel: args.channel, ..Default::default() };
    let mut recording = Recording::open(&args.recording, front, &options)?;

    // A microphone does not stop, so silence follows sound until its last word has been decided.
    // Silence also leads a single take, which the first window would otherwise start within.
    let (delay, mut start) = (listening.delay, Vec::new());
    let [lead, tail] = match front {
        Front::Audio(audio) => {
            let short = (2 * first).max(TAKE_SECONDS * audio.rate as usize);
            while let Some(block) = (start.len() < short).then(|| recording.next()).flatten() {
                start.extend(block?);
            }
            [if start.len() < short { delay.next_multiple_of(hop) } else { 0 }, delay]
        }
        Front::Sensor(_) => [0, 0],
    };
    let mut samples = 0;
    let counted = iter::once(Ok(start))
        .chain(recording)
        .inspect(|block| samples += block.as_ref().map_or(0, Vec::len));
    let blocks = iter::once(Ok(vec![0; lead])).chain(counted).chain([Ok(vec![0; tail])]);

    // Each event, with the readings that led to it.
    let mut events = Vec::new();
    match args.cpu {
        Some(cpu) => {
            let samples = blocks.collect::<Result<Vec<_>>>()?.concat();
            let answers = thumbnet_firmware::listen(model, cpu, Options::new(), &samples)
                .with_context(|| args.model.display().to_string())?;
            events.extend(
                (first..).step_by(hop).zip(answers).filter_map(|(at, event)| Some((at, event?))),
            );
        }
        None => {
            for block in blocks {
                listener.push(&block?, |heard| {
                    events.extend(heard.event.map(|event| (heard.samples as usize, event)))
                });
            }
        }
    }
    let readings = samples / front.channels();
    ensure!(
        lead + readings + tail >= first,
        "{}: it has {readings} readings, and the first answer needs {first}",
        args.recording.display()
    );
    let time = |readings: usize| readings as f64 / f64::from(front.rate().unwrap_or(1.0));
    let timed = |(at, event): (usize, Event)| (time(at.saturating_sub(lead).min(readings)), event);
    Ok(Hearing { events: events.into_iter().map(timed).collect(), length: time(readings) })
}
