//! Recordings as the examples of a new model, or of a finished one.

use std::collections::BTreeSet;

use anstream::eprintln;
use anyhow::{Context, Result, bail, ensure};
use thumbnet::window::Shape;
use thumbnet_build::signal::Front;
use thumbnet_build::{About, Task};

use super::cut::{Cutting, Features};
use super::divide::{Piece, pieces};
use super::find::{Found, Medium};
use super::load::Library;
use super::{BACKGROUND, Cut, Learners, Take, Takes, choose, groups, is_background};
use crate::dataset::{Dataset, Groups, Origin, Targets};
use crate::examples::Examples;
use crate::expected::Expected;
use crate::message::{list, quote};
use crate::options::{Goal, Options, Span};
use crate::read::{Column, spelling};
use crate::states::{States, is_normal};

/// The takes of all the files.
struct Collection {
    front: Front,
    pieces: Vec<Piece>,
    class_column: Option<String>,
    /// What `--group` was, or what the model remembers of it.
    group_rule: Option<String>,
}

impl Found {
    /// Examples to fit `learners` to, through a front end that suits both.
    pub fn read_new(&self, goal: Goal, learners: &Learners, options: &Options) -> Result<Dataset> {
        ensure!(
            goal != Goal::Values,
            "recordings have classes, and this model needs numbers to predict"
        );
        let mut all = self.collect(learners.front.as_ref(), &About::default(), options, true)?;
        let labelled = goal != Goal::Unlabelled;
        if labelled {
            all.name_gaps(Some(BACKGROUND));
            all.check_classes()?;
        } else if learners.detect {
            all.keep_normal(options)?;
        } else {
            all.pieces.iter_mut().for_each(|piece| piece.class = None);
        }
        let (cutting, other_front) = all.new_cutting(learners, options)?;
        cutting.drop_short(&mut all.pieces, options.skip_short)?;
        let is_divided = cutting.divide_lone(&mut all.pieces);

        let mut targets = if labelled {
            all.column().classes_among(all.column().class_names()?)?
        } else {
            Targets::None
        };
        if let (Targets::Classes { names, .. }, Medium::Sound) = (&mut targets, self.medium)
            && cutting.whole
            && !names.iter().any(|name| is_background(name))
        {
            // Training makes its examples.
            names.push(BACKGROUND.into());
        }
        let mut data = all.cut(&cutting, targets, None)?.into_dataset()?;
        data.takes = data.takes.map(|takes| Takes { other_front, is_divided, ..takes });
        Ok(data)
    }

    /// Examples for a finished `model`.
    pub fn read_for(
        &self,
        model: &Expected,
        labelled: bool,
        options: &Options,
    ) -> Result<Examples> {
        let about = model.about;
        let front = about.front.as_ref().context(
            "these are recordings, and the model has no front end; train one on recordings, or use `thumbnet attach`",
        )?;
        let mut all = self.collect(Some(front), about, options, labelled)?;
        let names = match &about.task {
            Task::Classify(names) if labelled => {
                let background = about.events.iter().flat_map(|events| &events.background);
                let background =
                    background.chain(names.iter().filter(|name| is_background(name))).next();
                all.name_gaps(background.map(String::as_str));
                // People have many names for nothing.
                for class in all.pieces.iter_mut().filter_map(|piece| piece.class.as_mut()) {
                    if let Some(background) =
                        background.filter(|_| is_background(class) && !names.contains(class))
                    {
                        class.clone_from(background);
                    }
                }
                Some(names)
            }
            _ => {
                all.name_gaps(Some("normal"));
                None
            }
        };
        let has_classes = all.pieces.iter().any(|piece| piece.class.is_some());
        let cutting = all.cutting_for(model, options)?;
        cutting.drop_short(&mut all.pieces, options.skip_short)?;

        let (mut targets, mut states) = (Targets::None, None);
        if let Some(names) = names.filter(|_| has_classes) {
            all.check_classes()?;
            let known = BTreeSet::from_iter(names.iter().map(|name| spelling(name)));
            for Piece { take, class, .. } in &all.pieces {
                let class = class.as_deref().unwrap_or_default();
                ensure!(
                    known.contains(&spelling(class)),
                    "{}: {} is not among the model's classes, {}",
                    take.file,
                    quote(class),
                    list(names)
                );
            }
            targets = all.column().classes_among(names.clone())?;
        } else if labelled && has_classes && matches!(about.task, Task::Anomaly { .. }) {
            all.check_classes()?;
            let (column, names) = (all.column(), all.column().class_names()?);
            let labels = column.indices_among(&names)?;
            states = Some(States::new(&column.name, names, labels, &options.normal)?);
        }
        all.cut(&cutting, targets, states)
    }

    fn collect(
        &self,
        front: Option<&Front>,
        about: &About,
        options: &Options,
        labelled: bool,
    ) -> Result<Collection> {
        ensure!(
            options.labels.is_none(),
            "a recording's labels are the .txt file of its name; --labels is for arrays"
        );
        ensure!(
            options.shape.is_none(),
            "--shape is not for recordings; --window and --front shape their examples"
        );
        let group_rule = options.group.clone().or(about.group.clone());
        let named = match group_rule.as_ref().map(|rule| groups::by_name(&self.files, rule)) {
            // Data for a finished model may be named in another way.
            Some(named) if options.group.is_some() => named?,
            named => named.and_then(Result::ok).flatten(),
        };
        if let (Some(rule), None, Medium::Sound) = (&options.group, &named, self.medium) {
            bail!(
                "no file's name has a part such as {rule}1; give the part's number, as --group name:2 does for 7_alice_0.wav"
            );
        }
        let options =
            Options { group: options.group.clone().filter(|_| named.is_none()), ..options.clone() };
        let Library { front, files, class_column } = self.load(front, about, &options)?;
        let mut all = Vec::new();
        for (index, (file, loaded)) in self.files.iter().zip(files).enumerate() {
            let mut pieces = pieces(file, loaded, &front, labelled)?;
            if let Some(named) = &named {
                pieces.iter_mut().for_each(|piece| piece.group = Some(named[index].clone()));
            }
            all.extend(pieces);
        }
        Ok(Collection { front, pieces: all, class_column, group_rule })
    }
}

impl Collection {
    /// Gives the gaps between labels this class, or drops them.
    fn name_gaps(&mut self, class: Option<&str>) {
        self.pieces.retain(|piece| !piece.is_gap || class.is_some());
        for gap in self.pieces.iter_mut().filter(|piece| piece.is_gap) {
            gap.class = class.map(String::from);
        }
    }

    fn check_classes(&self) -> Result<()> {
        match self.pieces.iter().find(|piece| piece.class.is_none()) {
            Some(piece) => bail!(
                "{} has no class; put each class in a folder of its own, or a label track beside each recording",
                quote(&piece.take.file)
            ),
            None => Ok(()),
        }
    }

    /// The class of each take.
    fn column(&self) -> Column {
        let mut column = Column::new(self.class_column.as_deref().unwrap_or("folder"));
        for (number, piece) in (1..).zip(&self.pieces) {
            column.push(number, piece.class.as_deref().unwrap_or_default());
        }
        column
    }

    /// Leaves a detector only the takes in which nothing is wrong, if their classes tell.
    fn keep_normal(&mut self, options: &Options) -> Result<()> {
        let is_normal = |piece: &Piece| match &piece.class {
            Some(class) if options.normal.is_empty() => is_normal(class) || is_background(class),
            Some(class) => options.normal.contains(class),
            None => true,
        };
        let others = self
            .pieces
            .iter()
            .filter(|piece| !is_normal(piece))
            .filter_map(|piece| piece.class.clone());
        let others = Vec::from_iter(BTreeSet::from_iter(others));
        if self.pieces.iter().any(is_normal) && !others.is_empty() {
            eprintln!(
                "Left out {}: a detector learns from normal takes, which --normal names.",
                list(&others)
            );
            self.pieces.retain(is_normal);
        } else if !others.is_empty() {
            ensure!(
                options.normal.is_empty(),
                "--normal names none of the classes, {}",
                list(&others)
            );
            eprintln!("All of {} count as normal; --normal names fewer.", list(&others));
        }
        self.pieces.iter_mut().for_each(|piece| piece.class = None);
        Ok(())
    }

    /// The takes that say how long an event is, and their median length.
    fn events(&self) -> (Vec<&Take>, usize) {
        let is_event =
            |piece: &&Piece| !piece.is_gap && !piece.class.as_deref().is_some_and(is_background);
        let mut takes =
            Vec::from_iter(self.pieces.iter().filter(is_event).map(|piece| &piece.take));
        if takes.is_empty() {
            takes.extend(self.pieces.iter().map(|piece| &piece.take));
        }
        let median = choose::percentile(takes.iter().map(|take| take.length(&self.front)), 50);
        (takes, median)
    }

    fn readings(&self, span: Option<Span>) -> Result<Option<usize>> {
        span.map(|span| span.readings(self.front.rate())).transpose()
    }

    /// How to cut a new model's examples, and any second front end that some `learners` need.
    fn new_cutting(
        &self,
        learners: &Learners,
        options: &Options,
    ) -> Result<(Cutting, Option<Front>)> {
        let (mut front, (events, median)) = (self.front.clone(), self.events());
        let (given, stride) = (self.readings(options.window)?, self.readings(options.stride)?);
        let (is_sound, are_short) =
            (matches!(front, Front::Audio(_)), median <= choose::short(&front));
        let window = match given {
            Some(window) => window,
            None if are_short => choose::window_for_short(&events, &front, !learners.detect),
            None => choose::window_for_long(&front),
        };
        let whole = !learners.detect
            && stride.is_none()
            && given.map_or(are_short, |_| is_sound && median <= window);
        let (stride, mut other_front) = (stride.unwrap_or(window.div_ceil(4)), None);
        match &self.front {
            _ if learners.front.is_some() => {}
            Front::Audio(audio) if learners.detect => {
                front = Front::Audio(choose::for_detector(audio))
            }
            Front::Sensor(sensor) if learners.summarise => {
                ensure!(
                    (4..=8192).contains(&window),
                    "the window is {window} readings, and its statistics need from 4 to 8192"
                );
                let summarised = choose::summarised(sensor, window, stride);
                if learners.convolve { other_front = Some(summarised) } else { front = summarised }
            }
            _ => {}
        }
        let frame = front.frame();
        ensure!(
            window >= frame || given.is_none(),
            "the window is {window} samples, and one frame takes {frame}; give seconds as in --window 0.5s"
        );
        let frames = 1 + window.saturating_sub(frame) / front.hop();
        ensure!(frames <= 1 << 16, "the window is {frames} frames, and may be at most {}", 1 << 16);
        let least = match (is_sound, given) {
            (true, _) => 1,
            (false, Some(_)) => front.samples_for(frames),
            (false, None) => window / 2,
        };
        Ok((
            Cutting { stride: (stride / front.hop()).max(1), front, frames, whole, least },
            other_front,
        ))
    }

    fn cutting_for(&self, model: &Expected, options: &Options) -> Result<Cutting> {
        let front = self.front.clone();
        let frames = model.shape().values() / front.features();
        let (window, stride) = (front.samples_for(frames), self.readings(options.stride)?);
        if let Some(given) = self.readings(options.window)? {
            ensure!(
                (window..window + front.hop()).contains(&given),
                "--window is {given} readings, and the model's is {window}"
            );
        }
        let are_short = self.events().1 <= choose::short(&front).max(2 * window);
        let whole = are_short
            && stride.is_none()
            && !(model.about.slides || model.is_detector() || model.has_state);
        let stride = match stride {
            // Its state must see each frame once.
            _ if model.has_state => frames,
            stride => (stride.unwrap_or(window.div_ceil(4)) / front.hop()).max(1),
        };
        let least = match front {
            Front::Audio(_) => 1,
            Front::Sensor(_) if whole || model.is_detector() => window / 2,
            Front::Sensor(_) => window,
        };
        Ok(Cutting { front, frames, stride, whole, least })
    }

    /// The examples, given the `targets` or `states` of each take.
    fn cut(self, cutting: &Cutting, targets: Targets, states: Option<States>) -> Result<Examples> {
        let Self { pieces, class_column, group_rule, .. } = self;
        let names = BTreeSet::from_iter(pieces.iter().map(|piece| piece.group.clone()));
        let names: Option<Vec<String>> = names.into_iter().collect();
        let groups = group_rule.zip(names).map(|(column, names)| Groups { column, names });
        let steady = Vec::from_iter(
            pieces.iter().map(|piece| piece.class.as_deref().is_some_and(is_background)),
        );
        let take = |Piece { mut take, group, .. }| {
            let number = groups
                .as_ref()
                .zip(group)
                .and_then(|(all, name)| all.names.binary_search(&name).ok());
            take.group = number.map(|number| number as u32);
            take
        };
        let all = Vec::from_iter(pieces.into_iter().map(take));
        let (front, window) = (cutting.front.clone(), cutting.window());
        // A background take that is about a window long is one example like any other.
        let is_steady = |take: usize| steady[take] && 2 * all[take].length(&front) > 3 * window;
        let Features { cuts, values, starts } = cutting.features(&all, is_steady)?;

        let of_each = Vec::from_iter(cuts.iter().map(|cut| cut.take));
        let origin = |cut: &Cut| {
            let take = &all[cut.take];
            let end = ((cut.start + window as isize) as usize).min(take.length(&front));
            Origin {
                first: take.offset + cut.start.max(0) as usize + 1,
                last: take.offset + end,
                group: take.group,
            }
        };
        let shape = Shape::new(1, cutting.frames, front.features());
        let outline = Dataset {
            features: choose::feature_names(&front),
            class_column,
            states: states.map(|states| states.subset(&of_each)),
            groups,
            files: of_each.iter().map(|&take| all[take].file.clone()).collect(),
            origins: cuts.iter().map(origin).collect(),
            takes: Some(Takes {
                front,
                other_front: None,
                is_divided: false,
                all: all.into(),
                cuts,
            }),
            ..Dataset::new(shape, vec![], targets.subset(&of_each))
        };
        Ok(Examples::at(outline, values, starts))
    }
}
