//! `thumbnet export`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use thumbnet_build::compile::Goal;
use thumbnet_build::{Model, write_atomically};
use thumbnet_firmware::{CLibrary, Cpu, FloatAbi};

#[derive(clap::Args)]
pub struct Args {
    /// A .safetensors, .tflite or .onnx file
    model: PathBuf,
    /// The folder for libNAME.a and NAME.h
    #[arg(long = "c", value_name = "DIR")]
    folder: PathBuf,
    /// The core to build for
    #[arg(long)]
    cpu: Cpu,
    /// The prefix of every C name [default: from the model's file name]
    #[arg(long)]
    name: Option<String>,
    /// The C program's float ABI [default: hard on m4 and m33, otherwise soft]
    #[arg(long)]
    float_abi: Option<FloatAbi>,
    /// Trade speed for the smallest flash
    #[arg(long)]
    small: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let model = Model::open(&args.model)?;
    let library = CLibrary {
        name: args.name.unwrap_or_else(|| c_name(&args.model)),
        cpu: args.cpu,
        float_abi: args.float_abi,
        goal: if args.small { Goal::Size } else { Goal::Speed },
    };
    eprintln!("building the library for {}", args.cpu);
    let files = library.build(&model)?;
    fs::create_dir_all(&args.folder).with_context(|| args.folder.display().to_string())?;
    for (name, bytes) in files {
        let path = args.folder.join(name);
        write_atomically(&path, &bytes)?;
        println!("wrote {}", path.display());
    }
    println!("compile with {}", library.compiler_flags());
    Ok(())
}

fn c_name(model: &Path) -> String {
    let stem = model.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("model_{name}") }
}
