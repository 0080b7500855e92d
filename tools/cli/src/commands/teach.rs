//! `thumbnet teach`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressIterator;
use thumbnet::learn::Rate;
use thumbnet::random::Random;
use thumbnet_build::{Model, Task};
use thumbnet_data::{Dataset, Score, Source, Targets};
use thumbnet_link::protocol::{self, Learning, Lesson, MAX_TARGETS, Request};

use crate::board::{Session, Target, class_names, name_bytes};

const NETWORK_RATE: f32 = 0.02;

#[derive(clap::Args)]
pub struct Args {
    /// The model that was flashed
    model: PathBuf,
    #[command(flatten)]
    data: Source,
    /// Also save what the board has learned as this .safetensors file
    #[arg(long, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// Score the board on this data, before and after; may be repeated
    #[arg(long, value_name = "DATA")]
    test: Vec<PathBuf>,
    /// Examples of what the model knows already, so that it does not forget
    #[arg(long, value_name = "DATA")]
    rehearse: Option<PathBuf>,
    /// Give a head a new class, which DATA shows; may be repeated
    #[arg(long, value_name = "NAME")]
    add_class: Vec<String>,
    /// Start an f32 network again from random weights
    #[arg(long)]
    fresh: bool,
    /// Use only the first examples of DATA
    #[arg(long, value_name = "COUNT")]
    limit: Option<NonZeroUsize>,
    /// Passes over DATA
    #[arg(long, default_value = "3")]
    epochs: NonZeroUsize,
    /// The first learning rate, which falls to zero [default: 1 for a head, 0.02 for a network]
    #[arg(long, value_parser = parse_rate)]
    rate: Option<f32>,
    /// Steps that a head takes on its replay buffer after each example
    #[arg(long, value_name = "STEPS", default_value_t = 4)]
    replays: u8,
    /// Decides the order of the examples, and any random weights
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Reset the board when it has saved, so that --test and --out show what its flash kept
    #[arg(long)]
    reset: bool,
    #[command(flatten)]
    target: Target,
}

fn parse_rate(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|rate| (1e-6..32.0).contains(rate)).ok_or("give 0.000001 to 32")
}

pub fn run(args: Args) -> Result<()> {
    let Target { emulate, state, .. } = &args.target;
    ensure!(
        !emulate || state.is_some() || args.out.is_some() || !args.test.is_empty(),
        "an emulated board ends with this command; keep what it learns with --out or --state"
    );
    let mut board = args.target.connect(&Model::open(&args.model)?)?;
    let learning = board.status().firmware.learning;
    ensure!(
        learning != Learning::Nothing,
        "this firmware does not learn; `thumbnet flash --learn float` builds one that does, or says why it cannot"
    );
    ensure!(!args.reset || board.has_flash(), "--reset: QEMU cannot write this board's flash");
    ensure!(!args.fresh || learning == Learning::Network, "--fresh needs an f32 network");
    eprintln!("The board {board}");

    // All the data is read before the board changes.
    let (model, added) = with_classes(board.model()?, &args.add_class, learning)?;
    let read = |path: &PathBuf| args.data.beside(path).read_for(&model);
    let data = args.data.read_for(&model)?.take(args.limit.map_or(usize::MAX, NonZeroUsize::get));
    let old = args.rehearse.as_ref().map(read).transpose()?;
    let tests = args.test.iter().map(read).collect::<Result<Vec<_>>>()?;
    let outputs = model.graph[model.graph.outputs[0]].values();
    for data in [&data].into_iter().chain(&old).chain(&tests) {
        check_targets(data, outputs)?;
    }
    let first_added = class_names(&model).len() - added.len();
    let shows_old = data.labels().is_none_or(|labels| labels.iter().any(|&l| l < first_added));
    ensure!(
        shows_old || old.is_some(),
        "a head that sees only its new class answers nothing else; show it the others with --rehearse"
    );

    for name in &added {
        board.tell(&Request::AddClass(name_bytes(name)?))?;
    }
    if args.fresh {
        board.tell(&Request::Randomize(args.seed))?;
    }
    let scores = |board: &mut Session| -> Result<Vec<Score>> {
        let score =
            |test: &Dataset| Score::new(&model.about.task, test, &board.outputs(&test.inputs)?);
        tests.iter().map(score).collect()
    };
    let before = scores(&mut board)?;
    train(&mut board, &data, old.as_ref(), outputs == 1, &args)?;
    let saved = board.save();
    if args.reset && saved.is_ok() {
        board.reset()?;
    }
    // Even if the flash has failed, the weights are in RAM and can be rescued.
    if let Some(out) = &args.out {
        board.model()?.save(out)?;
    }
    saved?;
    for ((path, before), after) in args.test.iter().zip(before).zip(scores(&mut board)?) {
        println!("{}: {before} before, {after} after", path.display());
    }
    Ok(())
}

/// `model` with those of `wanted` that it lacks, and their names.
fn with_classes(
    model: Model,
    wanted: &[String],
    learning: Learning,
) -> Result<(Model, Vec<String>)> {
    if wanted.is_empty() {
        return Ok((model, vec![]));
    }
    let Learning::Head { classes, spare, .. } = learning else {
        bail!("--add-class needs a head, which an int8 model has");
    };
    let mut names = class_names(&model);
    let known = names.len();
    for name in wanted {
        name_bytes(name)?;
        if !names.contains(name) {
            let next = names.len().to_string();
            let numbered = model.about.task != Task::Unknown || *name == next;
            ensure!(numbered, "an imported model's classes are numbers, and the next is {next}");
            names.push(name.clone());
        }
    }
    let room = usize::from(classes + spare);
    ensure!(names.len() <= room, "the board has room for {room} classes, not {}", names.len());
    let (split, added) = (model.split()?, names[known..].to_vec());
    let mut rows = split.last_layer().rows.to_vec();
    rows.resize(rows.len() / known * names.len(), 0);
    Ok((split.join(&rows, names)?, added))
}

fn check_targets(data: &Dataset, outputs: usize) -> Result<()> {
    match &data.targets {
        Targets::None => bail!("the data has no targets to learn; use --target or --labels"),
        Targets::Classes { .. } => {}
        Targets::Values { names, .. } => {
            ensure!(names.len() == outputs, "{} targets for {outputs} outputs", names.len());
            ensure!(outputs <= MAX_TARGETS, "a board learns at most {MAX_TARGETS} targets");
        }
    }
    Ok(())
}

/// Streams the examples to the board, and prints the mean loss of each pass.
fn train(
    board: &mut Session,
    data: &Dataset,
    old: Option<&Dataset>,
    one_output: bool,
    args: &Args,
) -> Result<()> {
    let firmware = board.status().firmware;
    let mut random = Random::new(args.seed.into());
    board.tell(&Request::Seed(args.seed))?;

    let mut lessons = Vec::from_iter((0..data.len()).map(|index| (data, index)));
    if let Some(old) = old {
        let mut order = Vec::from_iter(0..old.len());
        random.shuffle(&mut order);
        if let (Some(labels), 1..) = (old.labels(), firmware.replay) {
            board.tell(&Request::ClearReplay)?;
            for &index in order.iter().take(usize::from(firmware.replay) / 2).progress() {
                board.remember(old.input(index), labels[index] as u16)?;
            }
        }
        // A small board cannot hold enough old examples, so as many as there are new are streamed.
        lessons.extend(order.into_iter().take(data.len()).map(|index| (old, index)));
    }

    let is_head = firmware.learning != Learning::Network;
    let rate = args.rate.unwrap_or(if is_head { Rate::DEFAULT.to_f32() } else { NETWORK_RATE });
    let (epochs, mut cycles) = (args.epochs.get(), Vec::new());
    for epoch in 1..=epochs {
        random.shuffle(&mut lessons);
        let mut sum = 0.0;
        for &(data, index) in lessons.iter().progress() {
            let left = 1.0 - cycles.len() as f32 / (epochs * lessons.len()) as f32;
            let target = match &data.targets {
                // A network with one output for two classes learns to give 0 or 1.
                Targets::Classes { labels, .. } if one_output && !is_head => {
                    protocol::Target::Values(bytemuck::bytes_of(if labels[index] == 0 {
                        &0f32
                    } else {
                        &1.0
                    }))
                }
                Targets::Classes { labels, .. } => protocol::Target::Class(labels[index] as u16),
                Targets::Values { names, values } => protocol::Target::Values(
                    bytemuck::cast_slice(&values[index * names.len()..][..names.len()]),
                ),
                Targets::None => unreachable!("targets have been checked"),
            };
            let lesson =
                Lesson { target, rate: Rate::new(rate * left).to_bits(), replays: args.replays };
            let (loss, took) = board
                .learn(data.input(index), data.is_images(), lesson)
                .with_context(|| format!("example {}; nothing has been saved", index + 1))?;
            sum += f64::from(loss);
            cycles.push(took);
        }
        println!("epoch {epoch}: loss {:.4}", sum / lessons.len() as f64);
    }
    board.report_cycles("example", cycles);
    Ok(())
}
