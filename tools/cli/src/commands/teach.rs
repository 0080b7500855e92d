//! `thumbnet teach`.

mod lessons;
mod pupil;
mod syllabus;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use thumbnet_build::{Model, Task};
use thumbnet_data::{Dataset, Score, Source, Targets};
use thumbnet_link::protocol::{Learning, MAX_TARGETS, Request};

use self::lessons::Recipe;
use self::pupil::{HostHead, Pupil};
use crate::board::{Target, class_names, name_bytes};
use crate::files::{Files, Kind};
use crate::scores::details;

#[derive(clap::Args)]
// Here `--rate` is the learning rate.
#[command(mut_arg("rate", |rate| rate.long("data-rate")))]
pub struct Args {
    /// The model that was flashed or, with no --board, an int8 classifier
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
    #[command(flatten)]
    data: Source,
    /// Also save what the board has learned as this .safetensors file
    #[arg(long, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// Score the board on this data, before and after; may be repeated
    #[arg(long, value_name = "DATA")]
    test: Vec<PathBuf>,
    /// The targets of an IDX or .npy file that --test names; one for each --test, in order
    #[arg(long, value_name = "FILE", requires = "test")]
    test_labels: Vec<PathBuf>,
    /// Examples of what the model knows already, so that it does not forget
    #[arg(long, value_name = "DATA")]
    rehearse: Option<PathBuf>,
    /// The targets of an IDX or .npy file that --rehearse names
    #[arg(long, value_name = "FILE", requires = "rehearse")]
    rehearse_labels: Option<PathBuf>,
    /// Give a head a new class, which DATA shows or is a folder of takes of; may be repeated
    #[arg(long, value_name = "NAME")]
    add_class: Vec<String>,
    /// Use only the first examples of DATA
    #[arg(long, value_name = "COUNT")]
    limit: Option<NonZeroUsize>,
    #[command(flatten)]
    recipe: Recipe,
    /// Reset the board when it has saved, so that --test and --out show what its flash kept
    #[arg(long, requires = "board")]
    reset: bool,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args) -> Result<()> {
    let Target { emulate, state, .. } = &args.target;
    ensure!(
        !emulate || state.is_some() || args.out.is_some() || !args.test.is_empty(),
        "an emulated board ends with this command; keep what it learns with --out or --state"
    );
    ensure!(
        args.target.is_given() || args.out.is_some() || !args.test.is_empty(),
        "give --board, or --out to teach a head on this computer"
    );
    ensure!(args.test_labels.len() <= args.test.len(), "there are more --test-labels than --test");
    let test = |(index, path)| args.data.beside(path, args.test_labels.get(index).cloned());
    let tests = Vec::from_iter(args.test.iter().enumerate().map(test));
    let old =
        args.rehearse.as_ref().map(|path| args.data.beside(path, args.rehearse_labels.clone()));
    let mut files = Files::default();
    let flashed = files.open_model(&args.model, &args.import)?;
    files.reads([&args.data].into_iter().chain(&old).chain(&tests).flat_map(Source::paths));
    let state = files.optional(state.as_ref(), Kind::Model)?;
    let out = files.optional(args.out.as_ref(), Kind::Model)?;

    let (who, mut pupil): (_, Box<dyn Pupil>) = match args.target.is_given() {
        true => ("The board", Box::new(args.target.connect(&flashed)?)),
        false => ("This computer", Box::new(HostHead::new(&flashed, args.add_class.len())?)),
    };
    let learning = pupil.learning();
    ensure!(
        learning != Learning::Nothing,
        "this firmware does not learn; flashing with `--learn float` makes it, or says why not"
    );
    let has_flash = pupil.board().is_some_and(|board| board.has_flash());
    ensure!(!args.reset || has_flash, "--reset: QEMU cannot write this board's flash");
    ensure!(!args.recipe.fresh || learning == Learning::Network, "--fresh needs an f32 network");
    eprintln!("{who} {pupil}");

    // All the data is read before the board changes.
    let (model, added) = with_classes(pupil.model()?, &args.add_class, learning)?;
    let read = |source: &Source| source.read_for(&model);
    let mut data = read(&args.data)?.take(args.limit.map_or(usize::MAX, NonZeroUsize::get));
    if let (Some(_), Targets::None, [name]) = (&data.takes, &data.targets, &args.add_class[..]) {
        let names = class_names(&model);
        let labels =
            vec![names.iter().position(|it| it == name).expect("it was added"); data.len()];
        data.targets = Targets::Classes { names, labels };
    }
    let old = old.as_ref().map(read).transpose()?;
    let tests = tests.iter().map(read).collect::<Result<Vec<_>>>()?;
    let outputs = model.graph[model.graph.outputs[0]].values();
    for data in [&data].into_iter().chain(&old).chain(&tests) {
        check_targets(data, outputs)?;
    }
    check_shown(&data, old.as_ref(), added.len())?;

    for name in &added {
        pupil.tell(&Request::AddClass(name_bytes(name)?))?;
    }
    if args.recipe.fresh {
        pupil.tell(&Request::Randomize(args.recipe.seed))?;
    }
    let scores = |pupil: &mut dyn Pupil| -> Result<Vec<Score>> {
        let score =
            |test: &Dataset| Score::new(&model.about.task, test, &pupil.outputs(&test.inputs)?);
        tests.iter().map(score).collect()
    };
    let before = scores(&mut *pupil)?;
    args.recipe.teach(&mut *pupil, &model, &data, old.as_ref()).inspect_err(|_| {
        // Half-taught weights must not stay in use. If the board is gone, so are they.
        let _ = pupil.reset();
    })?;
    let saved = pupil.save(state.as_ref());
    if args.reset && saved.is_ok() {
        pupil.reset()?;
    }
    // Even if the flash has failed, the weights are in RAM and can be rescued.
    if let Some(out) = out {
        out.save(&pupil.model()?)?;
    }
    saved?;
    for ((path, before), after) in args.test.iter().zip(before).zip(scores(&mut *pupil)?) {
        println!("{}: {before} before, {after} after{}", path.display(), details(&after));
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

/// Refuses to teach the last classes, which are `added`, in a way that would cost the others.
fn check_shown(new: &Dataset, old: Option<&Dataset>, added: usize) -> Result<()> {
    let names = new.class_names();
    let mut shown = vec![false; names.len()];
    let labels = [new].into_iter().chain(old).filter_map(Dataset::labels).flatten();
    labels.copied().chain(new.made_class()).for_each(|label| shown[label] = true);
    let missing = |classes: Range<usize>| {
        Vec::from_iter(classes.filter(|&it| !shown[it]).map(|it| &names[it]))
    };
    let known = names.len().saturating_sub(added);
    let (forgotten, unseen) = (missing(0..known), missing(known..names.len()));
    ensure!(
        added == 0 || forgotten.len() < known,
        "a head that sees only a new class answers nothing else; show it the others with --rehearse"
    );
    // A few takes are shown so often that they would push out any class that is not.
    if new.takes.is_some() {
        ensure!(unseen.is_empty(), "there are no takes of {unseen:?}");
        ensure!(
            forgotten.is_empty(),
            "it would forget {forgotten:?}; give takes of each with --rehearse"
        );
    }
    Ok(())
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
