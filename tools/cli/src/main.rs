//! The `thumbnet` command.

// Its `println!` and the like pass over a closed pipe, so `thumbnet ... | head` finishes its work.
#[macro_use]
extern crate anstream;

mod board;
mod commands;
mod files;
mod import;
mod plan;
mod scores;

use clap::{CommandFactory, Parser, Subcommand};

/// Neural networks for microcontrollers. With no command, runs the demo.
#[derive(Parser)]
#[command(name = "thumbnet", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Train, quantize and run digits on an emulated board
    Demo(commands::demo::Args),
    /// Fit a model to data
    Train(commands::train::Args),
    /// Cross-validate a grid of settings and refit the best
    Select(commands::select::Args),
    /// Turn an f32 model into int8
    Quantize(commands::quantize::Args),
    /// Score a model on labelled data
    Eval(commands::eval::Args),
    /// Answer for an image or for each row of a table
    Predict(commands::predict::Args),
    /// Give an imported model its front end, classes and event rule
    Attach(commands::attach::Args),
    /// Find the events in a recording
    Listen(commands::listen::Args),
    /// Run a model on raw tensors
    Run(commands::run::Args),
    /// List a model's layers, sizes and memory
    Inspect(commands::inspect::Args),
    /// Measure a model's cycles, flash and RAM
    Bench(commands::bench::Args),
    /// Write a firmware project for a board
    New(commands::new::Args),
    /// Write a static library and header for C firmware
    Export(commands::export::Args),
    /// Put the firmware on a board
    Flash(commands::flash::Args),
    /// Teach a model more examples or a new class, on a board or here
    Teach(commands::teach::Args),
    /// Send new weights to a board
    Push(commands::push::Args),
    /// Save what a board has learned as a model file
    Pull(commands::pull::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> std::process::ExitCode {
    let demo = || Cli::parse_from(["thumbnet", "demo"]).command;
    match Cli::parse().command.or_else(demo).map_or(Ok(()), run) {
        Ok(()) => std::process::ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            std::process::ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Demo(args) => commands::demo::run(args),
        Command::Train(args) => commands::train::run(args),
        Command::Select(args) => commands::select::run(args),
        Command::Quantize(args) => commands::quantize::run(args),
        Command::Eval(args) => commands::eval::run(args),
        Command::Predict(args) => commands::predict::run(args),
        Command::Attach(args) => commands::attach::run(args),
        Command::Listen(args) => commands::listen::run(args),
        Command::Run(args) => commands::run::run(args),
        Command::Inspect(args) => commands::inspect::run(args),
        Command::Bench(args) => commands::bench::run(args),
        Command::New(args) => commands::new::run(args),
        Command::Export(args) => commands::export::run(args),
        Command::Flash(args) => commands::flash::run(args),
        Command::Teach(args) => commands::teach::run(args),
        Command::Push(args) => commands::push::run(args),
        Command::Pull(args) => commands::pull::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "thumbnet", &mut script);
            print!("{}", String::from_utf8(script)?);
            Ok(())
        }
    }
}

#[test]
fn no_two_options_of_a_command_share_a_name() {
    <Cli as clap::CommandFactory>::command().debug_assert();
}
