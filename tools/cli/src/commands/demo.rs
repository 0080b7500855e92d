//! `thumbnet demo`.

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use thumbnet_build::Model;
use thumbnet_build::quantize::quantize;
use thumbnet_data::{Dataset, Score, mnist, winner};
use thumbnet_firmware::{Board, require_qemu, require_target};

use crate::board::{self, Learn, Target};

const EPOCHS: usize = 12;
/// As many digits as fit across 80 columns.
const ACROSS: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// The board to emulate: microbit-v1, stm32f100 or stm32f405
    #[arg(long, default_value = "stm32f405")]
    board: String,
}

pub fn run(args: Args) -> Result<()> {
    let board = Board::find(&args.board)?;
    board::machine(&board)?;
    let (digits, test) = (mnist::train(), mnist::test());
    let score = |model: &Model, outputs: &[f32]| Score::new(&model.about.task, &test, outputs);

    println!("Training a convolutional network on {} handwritten digits from MNIST", digits.len());
    let options = thumbnet_train::Options { epochs: Some(EPOCHS), ..Default::default() };
    let bar = ProgressBar::new(EPOCHS as u64);
    let real =
        thumbnet_train::train(&"cnn".parse()?, &digits, None, &options, |_| bar.inc(1))?.model;
    bar.finish_and_clear();
    let outputs = thumbnet_fit::outputs(&real, &test.inputs, None)?;
    println!("  f32 on the host:   {}", score(&real, &outputs)?);

    let model = quantize(&real, &digits.inputs)?;
    let on_host = thumbnet_fit::outputs(&model, &test.inputs, None)?;
    println!("  int8 on the host:  {}\n", score(&model, &on_host)?);

    let missing = [require_qemu(), require_target(&board.target)].map(Result::err);
    if missing.iter().any(Option::is_some) {
        show(&test, &on_host, "host");
        println!("To run this model on an emulated {}:", board.title);
        missing.iter().flatten().for_each(|error| println!("  {error}"));
        return Ok(());
    }

    let elf = board::build(&board, &model, Learn::Off)?;
    let target = Target { board: Some(args.board), emulate: true, ..Target::default() };
    println!("Sending {} other digits to the firmware's UART, in QEMU\n", test.len());
    let on_board = target.boot(&model, &elf)?.outputs(&test.inputs)?;
    show(&test, &on_board, "board");
    ensure!(on_board == on_host, "the board's outputs are not the host's");
    println!("  int8 on the board: {}, with the host's outputs exactly", score(&model, &on_board)?);
    println!("  flash:             {} bytes, for the whole firmware", elf.flash_bytes());
    println!("  RAM:               {} bytes, besides the stack", elf.static_ram_bytes());
    Ok(())
}

/// Draws the first digits, two pixel rows to a line, above what `reader` made of them.
fn show(digits: &Dataset, outputs: &[f32], reader: &str) {
    let (width, classes) = (digits.shape.width, outputs.len() / digits.len());
    let print = |first: usize, cell: &dyn Fn(usize) -> String| {
        let line: String =
            (first..first + ACROSS).map(|i| format!("  {:^width$} ", cell(i))).collect();
        println!("{}", line.trim_end());
    };
    for first in [0, ACROSS] {
        for row in (0..digits.shape.height).step_by(2) {
            print(first, &|index| {
                let ink = |x: usize| usize::from(digits.input(index)[row * width + x] > -0.2);
                (0..width).map(|x| [' ', '▀', '▄', '█'][ink(x) + 2 * ink(x + width)]).collect()
            });
        }
        print(first, &|index| {
            format!("{reader} says {}", winner(&outputs[index * classes..][..classes]))
        });
        println!();
    }
}
