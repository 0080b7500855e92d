//! `thumbnet listen`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use thumbnet::signal::Event;
use thumbnet_build::compile::Options;
use thumbnet_build::signal::{Front, Listener, Listening};
use thumbnet_build::{Model, Task};
use thumbnet_data::{EventMarks, Label, Recording, Take};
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
    // Each event, with the readings that led to it.
    let mut events = Vec::new();
    let [lead, readings] = match args.cpu {
        Some(cpu) => {
            let (mut samples, [first, hop]) = (Vec::new(), listening.readings());
            let extent = play(args, &listening, |block| samples.extend_from_slice(block))?;
            let answers = thumbnet_firmware::listen(model, cpu, Options::new(), &samples)
                .with_context(|| args.model.display().to_string())?;
            let answers = (first..).step_by(hop).zip(answers);
            events.extend(answers.filter_map(|(at, event)| Some((at, event?))));
            extent
        }
        None => play(args, &listening, |block| {
            listener.push(block, |heard| {
                events.extend(heard.event.map(|event| (heard.samples as usize, event)))
            });
        })?,
    };
    let time = |readings: usize| readings as f64 / f64::from(listening.front.rate().unwrap_or(1.0));
    let timed = |(at, event): (usize, Event)| (time(at.saturating_sub(lead).min(readings)), event);
    Ok(Hearing { events: events.into_iter().map(timed).collect(), length: time(readings) })
}

/// Gives `feed` the recording, padded so that all of it is decided on. Returns the readings that
/// were put ahead of it, and its own.
fn play(args: &Args, listening: &Listening, mut feed: impl FnMut(&[i16])) -> Result<[usize; 2]> {
    let (Listening { front, delay, .. }, [first, hop]) = (listening, listening.readings());
    let options = thumbnet_data::Options { channel: args.channel, ..Default::default() };
    let mut recording = Recording::open(&args.recording, front, &options)?;
    let short = match front {
        Front::Audio(audio) => (2 * first).max(TAKE_SECONDS * audio.rate as usize),
        Front::Sensor(_) => *delay,
    };
    let mut take = Take { file: String::new(), offset: 0, group: None, samples: Vec::new() };
    while let Some(block) = (take.length(front) < short).then(|| recording.next()).flatten() {
        take.samples.extend(block?);
    }
    let mut readings = take.length(front);
    let least = if let Front::Audio(_) = front { 1 } else { first };
    let path = args.recording.display();
    ensure!(readings >= least, "{path}: it has {readings} readings, and an answer needs {least}");

    // A microphone does not stop, so silence follows sound. It also leads a single take, which the
    // first window would otherwise start within. A sensor's take must last until the first decision.
    let [lead, tail] = match front {
        Front::Audio(_) if readings < short => [delay.next_multiple_of(hop), *delay],
        Front::Audio(_) => [0, *delay],
        Front::Sensor(_) => [0, delay.saturating_sub(readings)],
    };
    feed(&take.stretch(front, -(lead as isize), lead + readings));
    for block in recording {
        let block = block?;
        feed(&block);
        readings += block.len() / front.channels();
        if !block.is_empty() {
            take.samples = block;
        }
    }
    let end = take.length(front) * front.channels();
    feed(&take.stretch(front, 0, take.length(front) + tail)[end..]);
    Ok([lead, readings])
}
