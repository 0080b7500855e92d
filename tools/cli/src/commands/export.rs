//! `thumbnet export`.

use std::path::{Path, PathBuf};

use thumbnet_firmware::{CLibrary, Cpu, FloatAbi};

use crate::files::{Files, Kind};

#[derive(clap::Args)]
pub struct Args {
    /// A .safetensors, .tflite or .onnx file
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
    /// The folder for libNAME.a and NAME.h
    #[arg(long = "c", value_name = "DIR")]
    folder: PathBuf,
    /// The core to build for
    #[arg(long)]
    cpu: Cpu,
    /// The prefix of every C name [default: from the model's file name]
    #[arg(long)]
    name: Option<String>,
    /// The C program's float ABI [default: hard on m4, m33 and m55, otherwise soft]
    #[arg(long)]
    float_abi: Option<FloatAbi>,
    #[command(flatten)]
    plan: crate::plan::PlanArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut files = Files::default();
    let model = files.open_model(&args.model, &args.import)?;
    let library = CLibrary {
        name: args.name.unwrap_or_else(|| c_name(&args.model)),
        cpu: args.cpu,
        float_abi: args.float_abi,
        options: args.plan.options(),
    };
    eprintln!("building the library for {}", args.cpu);
    let mut outputs = Vec::new();
    for (name, bytes) in library.build(&model)? {
        let path = args.folder.join(name);
        let kind =
            if path.extension().is_some_and(|it| it == "h") { Kind::Header } else { Kind::Library };
        outputs.push((files.output(&path, kind)?, bytes));
    }
    for (output, bytes) in outputs {
        output.write(bytes)?;
        println!("wrote {}", output.path().display());
    }
    println!("compile with {}", library.compiler_flags());
    Ok(())
}

fn c_name(model: &Path) -> String {
    let stem = model.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("model_{name}") }
}
