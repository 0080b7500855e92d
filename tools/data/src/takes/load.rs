//! Files to samples, at one rate and in one set of channels.

use std::ops::Range;

use anstream::eprintln;
use anyhow::{Context, Result, bail, ensure};
use thumbnet::window::Shape;
use thumbnet_build::About;
use thumbnet_build::signal::{Channel, Front, Sensor};

use super::choose;
use super::find::{File, Found, Medium};
use crate::dataset::{Dataset, Targets, ranges};
use crate::message::quote;
use crate::options::Options;
use crate::read::Cells;
use crate::recording::{Readings, Recording, Wav};
use crate::{clocks, precision};

/// The most samples in all the takes, which then fill 1 GiB: nine hours at 16 kHz.
const MAX_SAMPLES: usize = 1 << 29;

/// The samples of one file.
pub struct Loaded {
    pub samples: Vec<i16>,
    /// All of it, cut wherever a column of classes or groups changes.
    pub runs: Vec<Run>,
}

/// Consecutive readings of one class and group.
#[derive(Clone)]
pub struct Run {
    pub readings: Range<usize>,
    pub class: Option<String>,
    pub group: Option<String>,
}

/// All the files, and a front end that takes their samples.
pub struct Library {
    pub front: Front,
    pub files: Vec<Loaded>,
    /// The column that the classes of the runs came from.
    pub class_column: Option<String>,
}

impl Found {
    /// Reads the files for this `front` end, or for one that suits them.
    pub fn load(&self, front: Option<&Front>, about: &About, options: &Options) -> Result<Library> {
        match (self.medium, front) {
            (Medium::Sound, Some(Front::Sensor(_))) => {
                bail!("this is sound, and the front end takes tables of readings")
            }
            (Medium::Readings, Some(Front::Audio(_))) => {
                bail!("these are tables, and the front end takes WAV files")
            }
            (Medium::Sound, _) => self.sound(front, options),
            (Medium::Readings, Some(front @ Front::Sensor(sensor))) => {
                let tables =
                    self.each(|file| Readings::read_for(&file.path, options, sensor, about))?;
                self.encode(tables, front.clone(), options)
            }
            (Medium::Readings, None) => self.new_readings(options),
        }
    }

    /// Reads each file. The caller names DATA in an error, so this names only a file within it.
    fn each<T>(&self, mut read: impl FnMut(&File) -> Result<T>) -> Result<Vec<T>> {
        let named = |file: &File| match read(file) {
            Err(error) if self.is_folder => Err(error.context(file.name.clone())),
            result => result,
        };
        self.files.iter().map(named).collect()
    }

    fn sound(&self, front: Option<&Front>, options: &Options) -> Result<Library> {
        ensure!(
            options.rate.is_none(),
            "--rate is for tables: a WAV file has its own, and --front sets the model's"
        );
        let headers = self.each(|file| {
            Wav::open(&file.path, options.channel).map(|wav| (wav.rate, wav.length()))
        })?;
        let lowest = headers.iter().map(|header| header.0).min().unwrap_or_default();
        let front = front.cloned().unwrap_or_else(|| Front::Audio(choose::audio(lowest)));
        let rate = f64::from(front.rate().unwrap_or_default());
        if let Some(index) =
            headers.iter().position(|header| header.0 == lowest && f64::from(lowest) <= rate)
            && headers.iter().filter(|header| header.0 > lowest).count() * 2 > headers.len()
            && lowest < choose::MAX_AUDIO_RATE
        {
            eprintln!(
                "Most files have a higher rate than the {lowest} Hz of {}.",
                quote(&self.files[index].name)
            );
        }
        let check = |samples: usize| {
            let hours = MAX_SAMPLES as f64 / rate / 3600.0;
            ensure!(
                samples <= MAX_SAMPLES,
                "the recordings last more than {hours:.1} hours; use fewer, or `thumbnet listen`, which takes any length"
            );
            Ok(())
        };
        check((headers.iter().map(|header| header.1).sum::<f64>() * rate) as usize)?;
        let mut total = 0;
        let files = self.each(|file| {
            let mut samples = Vec::new();
            for block in Recording::unnamed(&file.path, &front, options)? {
                samples.extend(block?);
                check(total + samples.len())?;
            }
            total += samples.len();
            samples.shrink_to_fit();
            Ok(Loaded {
                runs: vec![Run { readings: 0..samples.len(), class: None, group: None }],
                samples,
            })
        })?;
        Ok(Library { front, files, class_column: None })
    }

    /// Finds the channels and the rate of a new model's sensor.
    fn new_readings(&self, options: &Options) -> Result<Library> {
        // The first file decides the columns, and the others may have them in any order.
        let mut like_first = options.clone();
        let mut tables = self.each(|file| {
            let readings = Readings::read(&file.path, &like_first, None)?;
            if like_first.features.is_empty() {
                like_first.features.clone_from(&readings.table.data.features);
            }
            Ok(readings)
        })?;
        let (mut rows, mut exact) = self.joined(&mut tables, &like_first.features)?;
        if options.features.is_empty() {
            // Takes at different rates do not tick evenly once they are joined.
            let are_timed = tables.iter().all(|table| table.pace(None).is_some());
            let clock = tables[0].table.clock.as_ref().filter(|_| are_timed).map(|it| &*it.name);
            clocks::remove(&mut rows, &mut exact, &options.keep, clock, true)?;
        }
        let (count, mut channels) = (rows.features.len(), Vec::new());
        for (index, (name, range)) in
            rows.features.iter().zip(ranges(&rows.inputs, count)).enumerate()
        {
            let values = exact[index..].iter().step_by(count).copied();
            precision::check(values.clone(), || format!("column {}", quote(name)))?;
            channels.push(Channel::spanning(name, range));
            check_resolution(&channels[index], values.collect())?;
        }
        let mut rest = &rows.inputs[..];
        for Readings { table } in &mut tables {
            table.data.shape = rows.shape;
            table.data.inputs =
                rest.split_off(..table.data.origins.len() * count).unwrap_or_default().into();
            table.clock.take_if(|clock| rows.features.contains(&clock.name));
        }
        let rate = options.rate.or_else(|| usual_rate(&tables));
        let front = Front::Sensor(Sensor { rate, channels, summary: None });
        front.validate()?;
        self.encode(tables, front, options)
    }

    /// The rows of all the tables, with their exact values. Their labels tell only where classes change.
    fn joined(&self, tables: &mut [Readings], features: &[String]) -> Result<(Dataset, Vec<f64>)> {
        let (mut inputs, mut exact, mut labels, mut class) = (vec![], vec![], vec![], 0);
        for (index, readings) in tables.iter_mut().enumerate() {
            class +=
                usize::from(index > 0 && self.files[index].class != self.files[index - 1].class);
            let table = &mut readings.table;
            match table.answers.first().filter(|_| self.files[index].class.is_none()) {
                Some(column) => labels.extend(
                    column.distinct().with_context(|| self.files[index].name.clone())?.indices,
                ),
                None => labels.resize(labels.len() + table.data.len(), class),
            }
            inputs.extend(std::mem::take(&mut table.data.inputs));
            exact.extend(std::mem::take(&mut table.exact));
        }
        let rows = Dataset::new(
            Shape::flat(features.len()),
            inputs,
            Targets::Classes { names: vec![], labels },
        );
        Ok((Dataset { features: features.into(), ..rows }, exact))
    }

    fn encode(&self, tables: Vec<Readings>, front: Front, options: &Options) -> Result<Library> {
        let class_column = tables[0].table.answers.first().map(|column| column.name.clone());
        let (mut tables, mut total) = (tables.into_iter(), 0);
        let files = self.each(|file| {
            let mut readings = tables.next().expect("each file has a table");
            let (mut runs, rows) =
                (runs(&readings, file.class.is_none())?, readings.table.data.origins.len());
            let samples = front.encode(&readings.take_values(front.rate(), options)?);
            total += samples.len();
            ensure!(total <= MAX_SAMPLES, "the takes hold more than {MAX_SAMPLES} values");
            let resampled = |row: usize| row * (samples.len() / front.channels()) / rows;
            runs.iter_mut().for_each(|run| {
                run.readings = resampled(run.readings.start)..resampled(run.readings.end)
            });
            Ok(Loaded { samples, runs })
        })?;
        Ok(Library { front, files, class_column })
    }
}

/// The rows of a table, cut wherever its group changes or, if it is to give them, its class.
fn runs(Readings { table }: &Readings, gives_classes: bool) -> Result<Vec<Run>> {
    let column = table.answers.first().filter(|_| gives_classes);
    if let Some(column) =
        column.filter(|it| table.answers.len() > 1 || it.cells_are() == Cells::Quantities)
    {
        bail!(
            "column {} holds quantities, and recordings have classes; for a regression, give one table with --window",
            quote(&column.name)
        );
    }
    let classes = column.map(|column| column.distinct()).transpose()?;
    let class = |row: usize| classes.as_ref().map(|classes| classes.cells[classes.indices[row]].0);
    let group = |row: usize| {
        Some(&table.data.groups.as_ref()?.names[table.data.origins[row].group? as usize])
    };
    let rows = Vec::from_iter(0..table.data.origins.len());
    let run = |rows: &[usize]| Run {
        readings: rows[0]..rows[0] + rows.len(),
        class: class(rows[0]).map(String::from),
        group: group(rows[0]).cloned(),
    };
    Ok(rows.chunk_by(|&a, &b| (class(a), group(a)) == (class(b), group(b))).map(run).collect())
}

/// The median of the rates that the tables' clocks give, to four digits.
fn usual_rate(tables: &[Readings]) -> Option<f32> {
    let mut paces =
        Vec::from_iter(tables.iter().filter_map(|table| Some((table.pace(None)?, table))));
    paces.sort_by(|a, b| a.0.rate.total_cmp(&b.0.rate));
    let (pace, Readings { table }) = paces.get(paces.len() / 2)?;
    let rate: f32 = format!("{:.3e}", pace.rate).parse().ok()?;
    if let Some((unit, clock)) = pace.guessed.zip(table.clock.as_ref()) {
        eprintln!(
            "Took {} to be in {unit}, which makes {rate} Hz; --rate gives another rate.",
            quote(&clock.name)
        );
    }
    Some(rate)
}

/// Refuses a channel whose few wild values leave 16 bits too coarse for all the others.
fn check_resolution(channel: &Channel, mut values: Vec<f64>) -> Result<()> {
    let [least, most] = precision::span(values.iter().copied());
    let ranks = [values.len() / 100, values.len() - 1 - values.len() / 100];
    let [low, high] = ranks.map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
    ensure!(
        high == low || high - low > 8.0 * f64::from(channel.step),
        "column {} is nearly always from {low} to {high}, but reaches {}, and 16-bit samples cannot hold both; mend such readings",
        quote(&channel.name),
        if most - high > low - least { most } else { least }
    );
    Ok(())
}
