//! A micro:bit v1 learns how a machine normally vibrates, and then lights its LED when that changes.
//!
//! It starts with no model, keeps no examples, and finds what it has learned in its flash after a
//! power cut. It prints a line for each frame.

#![no_std]
#![no_main]

#[path = "../../../boards/microbit-v1/src/board.rs"]
mod board;

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut};
use thumbnet::classic::{Baseline, Error, HighestScores};
use thumbnet_board::{OutputPin, Read, Write};
use thumbnet_link::Checkpoints;

thumbnet::include_model!("motion");

type Features = [f32; motion::FEATURE_LEN];

/// Change this with the front end or the settings below, and the board learns afresh.
const CHECKPOINT_ID: u32 = u32::from_le_bytes(*b"VIB1");
/// The frames that are taken to be normal. They should cover all that the machine normally does.
const LESSON_FRAMES: u32 = 200;
/// A power cut during the lesson loses fewer frames than this.
const FRAMES_PER_SAVE: u32 = 20;
/// A change that is too small to matter: in g for a mean, and in decibels for the other features.
const TOLERANCE: f32 = 0.01;
const FALSE_ALARMS: f32 = 0.01;
/// Leaves room for the machine to drift after a short lesson.
const MARGIN: f32 = 1.5;

/// All that is learned.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Detector {
    baseline: Baseline<{ motion::FEATURE_LEN }>,
    scores: HighestScores,
}

impl Detector {
    fn learn(&mut self, features: &Features) -> Result<(), Error> {
        // A frame is scored before it is learned, as later ones will be. Early scores are too high.
        if self.baseline.count() >= LESSON_FRAMES / 2 {
            self.scores.add(self.baseline.score(features, TOLERANCE))?;
        }
        self.baseline.add(features)
    }

    /// The score as a percentage of the threshold.
    fn level(&self, features: &Features) -> Result<u32, Error> {
        let threshold = MARGIN * self.scores.threshold(FALSE_ALARMS)?;
        Ok((100.0 * self.baseline.score(features, TOLERANCE) / threshold) as u32)
    }
}

/// Stands for the accelerometer's driver: it waits for the next reading. Here that comes over the
/// UART, as three little-endian counts.
fn read_sensor(serial: &mut impl Read) -> [i16; motion::SAMPLE_CHANNELS] {
    let mut reading = [0; motion::SAMPLE_CHANNELS];
    serial.read_exact(bytes_of_mut(&mut reading)).unwrap();
    reading
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut board = board::init();
    let mut front = motion::Front::new();
    let mut detector = Detector { baseline: Baseline::EMPTY, scores: HighestScores::EMPTY };
    let mut store = Checkpoints::new(board.flash, CHECKPOINT_ID, size_of::<Detector>()).unwrap();
    store.load(bytes_of_mut(&mut detector)).unwrap();
    write!(board.serial, "started with {} frames\r\n", detector.baseline.count()).ok();

    loop {
        let reading = read_sensor(&mut board.serial);
        let Some(frame) = front.next(&mut &reading[..]) else { continue };
        let mut features = [0.0; motion::FEATURE_LEN];
        motion::features_to_real(frame, &mut features);

        if detector.baseline.count() < LESSON_FRAMES {
            detector.learn(&features).unwrap();
            let frames = detector.baseline.count();
            if frames.is_multiple_of(FRAMES_PER_SAVE) || frames == LESSON_FRAMES {
                store.save(bytes_of(&detector)).unwrap();
            }
            write!(board.serial, "learned {frames}\r\n").ok();
        } else {
            let level = detector.level(&features).unwrap();
            let is_fault = level > 100;
            board.led.set_state(is_fault.into()).ok();
            let verdict = if is_fault { "fault" } else { "normal" };
            write!(board.serial, "{verdict} {level}%\r\n").ok();
        }
    }
}

// A restart goes on from the last checkpoint.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    cortex_m::peripheral::SCB::sys_reset()
}
