//! Which files of a DATA argument are recordings.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anstream::eprintln;
use anyhow::{Result, bail, ensure};
use thumbnet_build::signal::Front;

use crate::message::list;
use crate::options::Options;
use crate::read::{entries, passes_over};
use crate::recording::{Label, is_wav};

/// What a recording holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Medium {
    Sound,
    Readings,
}

/// A file to read.
pub struct File {
    pub path: PathBuf,
    /// Its path from the folder that was given.
    pub name: String,
    /// The name of its class's folder.
    pub class: Option<String>,
}

/// The recordings of a DATA argument.
pub struct Found {
    pub medium: Medium,
    pub files: Vec<File>,
    pub is_folder: bool,
}

impl Medium {
    /// What a file holds, by its name.
    fn of(file: &Path) -> Option<Self> {
        let name = file.file_name()?.to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").rsplit_once('.')?.1 {
            "wav" | "wave" => Some(Self::Sound),
            "csv" | "tsv" => Some(Self::Readings),
            _ => None,
        }
    }
}

impl Found {
    /// The recordings at `path`, for a model with this `front` end, unless it is other data.
    pub fn at(path: &Path, options: &Options, front: Option<&Front>) -> Result<Option<Self>> {
        if path.is_dir() {
            return Self::in_folder(path);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_array = name.contains(".npy") || name.contains("-ubyte");
        // A table's neighbour of the same name may be only notes.
        let has_track = || {
            let labels = Label::track_beside(path).and_then(|track| Label::read_track(track).ok());
            options.target.is_empty()
                && labels.is_some_and(|labels| labels.iter().any(|it| it.start < it.end))
        };
        let medium = match front {
            _ if is_wav(path)? || Medium::of(path) == Some(Medium::Sound) => Medium::Sound,
            _ if is_array => return Ok(None),
            Some(Front::Sensor(_)) => Medium::Readings,
            None if options.rate.is_some() || has_track() => Medium::Readings,
            _ => return Ok(None),
        };
        Ok(Some(Self {
            medium,
            files: vec![File { path: path.into(), name, class: None }],
            is_folder: false,
        }))
    }

    fn in_folder(folder: &Path) -> Result<Option<Self>> {
        let (classes, loose) = entries(folder)?;
        let (mut all, mut deeper) =
            (Vec::from_iter(loose.into_iter().map(|file| (file, None))), vec![]);
        for class in &classes {
            let (folders, files) = entries(class)?;
            deeper.extend(folders);
            all.extend(files.into_iter().map(|file| (file, Some(class))));
        }
        let is_picture = |file: &Path| image::ImageFormat::from_path(file).is_ok();
        let count =
            |medium| all.iter().filter(|(file, _)| Medium::of(file) == Some(medium)).count();
        let pictures = all.iter().filter(|(file, _)| is_picture(file)).count();
        // Tables of notes may lie beside sound or pictures, even one for each.
        let medium = match [count(Medium::Sound), count(Medium::Readings)] {
            [sounds, _] if sounds > pictures => Medium::Sound,
            [_, tables] if tables > pictures => Medium::Readings,
            _ => return Ok(None),
        };
        if let Some(inner) = deeper.first() {
            bail!("{} is a folder, and a class's folder holds only recordings", inner.display());
        }

        let name = |file: &Path| file.strip_prefix(folder).unwrap_or(file).display().to_string();
        let (recordings, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|(file, _)| Medium::of(file) == Some(medium));
        let tracks = HashSet::<_>::from_iter(
            recordings.iter().filter_map(|(file, _)| Label::track_beside(file)),
        );
        let others = Vec::from_iter(
            others.into_iter().map(|(file, _)| file).filter(|file| !tracks.contains(file)),
        );
        if let Some(file) = others.iter().find(|file| !passes_over(file) && !is_picture(file)) {
            let format = if medium == Medium::Sound { "WAV" } else { "CSV" };
            bail!(
                "{} is not named as a {format} file, as the other takes are; convert it, or move it away",
                file.display()
            );
        }
        if let Some(class) =
            classes.iter().find(|class| !recordings.iter().any(|it| it.1 == Some(class)))
        {
            bail!("{} holds no recordings", class.display());
        }
        let is_stray = |(file, class): &&(PathBuf, Option<_>)| {
            class.is_none() && Label::track_beside(file).is_none()
        };
        if let Some((file, _)) = recordings.iter().find(is_stray) {
            ensure!(
                classes.is_empty(),
                "{} is in no class's folder; move it into one, or away",
                file.display()
            );
        }
        if !others.is_empty() {
            eprintln!(
                "Left out what is not a recording: {}.",
                list(&Vec::from_iter(others.iter().map(|file| name(file))))
            );
        }
        let file = |(path, class): (PathBuf, Option<&PathBuf>)| {
            let class = class
                .and_then(|class| class.file_name())
                .map(|class| class.to_string_lossy().into());
            File { name: name(&path), path, class }
        };
        Ok(Some(Self {
            medium,
            files: recordings.into_iter().map(file).collect(),
            is_folder: true,
        }))
    }
}
