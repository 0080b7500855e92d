//! What `train` and `select` do with a finished model.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use thumbnet_build::signal::{Events, Front};
use thumbnet_data::{Dataset, EventMarks, Novelty, Source, Targets};
use thumbnet_fit::{Fitted, Report, Selection, Trial, check_beats_a_constant};

use crate::files::{Files, Kind, Output};
use crate::scores::{details, scope};

/// What can be done with a finished model, besides saving it.
#[derive(clap::Args)]
pub struct Extras {
    /// Score the finished model on this data, which takes no part in fitting
    #[arg(long, value_name = "DATA")]
    test: Option<PathBuf>,
    /// The targets of an IDX or .npy file that --test names
    #[arg(long, value_name = "FILE", requires = "test")]
    test_labels: Option<PathBuf>,
    /// Write an HTML page about the model
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Accept a model that is no better than a constant
    #[arg(long)]
    save_anyway: bool,
}

/// All that could be checked before the fitting, which may be long.
pub struct Delivery {
    title: String,
    out: Option<Output>,
    report: Option<Output>,
    test_source: Option<Source>,
    test: Option<Dataset>,
    save_anyway: bool,
}

impl Extras {
    pub fn prepare(self, source: &Source, out: Option<&PathBuf>) -> Result<Delivery> {
        let test_source = self.test.map(|path| source.beside(path, self.test_labels));
        let mut files = Files::default();
        files.reads([source].into_iter().chain(&test_source).flat_map(Source::paths));
        Ok(Delivery {
            title: source.data.file_name().unwrap_or_default().to_string_lossy().into(),
            out: files.optional(out, Kind::Model)?,
            report: files.optional(self.report.as_ref(), Kind::Report)?,
            test_source,
            test: None,
            save_anyway: self.save_anyway,
        })
    }
}

impl Delivery {
    /// Reads the test data for a model of `training`.
    pub fn read_test(&mut self, training: &Dataset) -> Result<()> {
        let Some(source) = &self.test_source else { return Ok(()) };
        let test = source.read_like(training)?;
        ensure!(
            test.targets != Targets::None || training.targets == Targets::None,
            "{}: there are no targets to score on; for IDX or .npy data, give them with --test-labels",
            source.data.display()
        );
        self.test = Some(test);
        Ok(())
    }

    /// Prints the model's scores and writes its report. Saves it if it has learned something.
    pub fn finish(
        self,
        fitted: &Fitted,
        data: Dataset,
        selection: Option<&Selection>,
    ) -> Result<()> {
        let Fitted { model, curve, validation, parameters, events } = fitted;
        let all = Trial::run(model, data)?;
        let verdict = match self.save_anyway {
            true => Ok(()),
            false => check_beats_a_constant(&all, validation.as_ref()),
        };
        if let (Some(out), Ok(())) = (&self.out, &verdict) {
            out.save(model)?;
            eprintln!("Saved {} ({parameters} parameters)", out.path().display());
        }

        let test = self.test.map(|test| Trial::run(model, test)).transpose()?;
        let unseen = [("Held out", validation.as_ref()), ("Test", test.as_ref())];
        let mut trials = Vec::from_iter(unseen.iter().filter_map(|&(name, it)| Some((name, it?))));
        for &(name, Trial { score, data, .. }) in &trials {
            let is_test = name == unseen[1].0;
            let novelty =
                if is_test { Novelty::of(data, &model.about) } else { Novelty::of_held_out(data) };
            println!("{name}: {score}{}{}", scope(novelty.as_ref()), details(score));
        }
        if let Some((rule, front)) = model.about.events.as_ref().zip(model.about.front.as_ref()) {
            println!(
                "Events: {}{}",
                describe_rule(rule, front),
                events.as_ref().map_or(String::new(), describe_marks)
            );
        }
        // The training data flatters a model, so it gets details only if there is no other.
        let more = if trials.is_empty() { details(&all.score) } else { String::new() };
        println!("All data: {}{more}", all.score);
        print!("{}", fitted.equations().unwrap_or_default());

        if let Some(report) = &self.report {
            trials.insert(0, ("All data", &all));
            report.write(
                Report { title: &self.title, model, curve, trials: &trials, selection }.html()?,
            )?;
        }
        verdict.map_err(|error| {
            anyhow!(
                "{error}, so nothing was saved; check the inputs and targets, try another model or \
                 a lower --learning-rate, or keep it with --save-anyway"
            )
        })
    }
}

fn describe_rule(rule: &Events, front: &Front) -> String {
    let time = |readings: f32| match front.rate() {
        Some(rate) => format!("{:.2} s", readings / rate),
        None => format!("{readings:.0} readings"),
    };
    format!(
        "an answer every {}, and an event when a mean of {} reaches {}; then a pause of {}",
        time((rule.every.unwrap_or(1) * front.hop()) as f32),
        rule.smoothing,
        rule.threshold.map_or("the threshold".into(), |threshold| threshold.to_string()),
        time(rule.pause * front.rate().unwrap_or(1.0))
    )
}

fn describe_marks(
    marks @ EventMarks { right, wrong, missed, false_events, .. }: &EventMarks,
) -> String {
    format!(
        "\n  chosen on the held-out takes as a stream: {right} of {} right, {wrong} of the wrong \
         class, {missed} missed, {false_events} false",
        marks.labels()
    )
}
