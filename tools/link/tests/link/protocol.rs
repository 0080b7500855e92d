use std::io::{self, Write};
use std::time::Duration;

use thumbnet_link::device::{Model, Server};
use thumbnet_link::frame::{self, MAX_FRAME};
use thumbnet_link::host::{Error, Link, Patience};
use thumbnet_link::protocol::*;

use crate::mock::{ADDER, Adder, Flash, SIZE};

const LESSON: Lesson = Lesson { target: Target::Class(0), rate: 0, smoothing: 0, replays: 0 };
const HASTY: Patience =
    Patience { resend: Duration::from_millis(2), give_up: Duration::from_millis(50) };

/// A board at the far end of a wire that damages one frame in `noise`.
struct Wire {
    server: Server<Adder, Flash>,
    flash: Flash,
    replies: io::PipeWriter,
    noise: usize,
    random: fastrand::Rng,
}

impl Wire {
    fn damage(&mut self, mut bytes: Vec<u8>) -> Vec<u8> {
        let place = self.random.usize(..bytes.len());
        match self.random.usize(..self.noise.saturating_mul(4)) {
            0 => bytes.truncate(place),
            1 => bytes[place] ^= self.random.u8(1..),
            2 => drop(bytes.splice(place..place, [7; 1000])),
            3 => bytes.extend_from_within(..),
            _ => {}
        }
        bytes
    }
}

impl Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for byte in self.damage(bytes.to_vec()) {
            let Some(response) = self.server.receive(byte) else { continue };
            let (reply, reset) = (response.bytes.to_vec(), response.reset);
            let reply = self.damage(reply);
            self.replies.write_all(&reply)?;
            if reset {
                self.server = Server::new(ADDER, self.flash.clone(), || 0);
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn connect(noise: usize) -> Link {
    let (reader, replies) = io::pipe().unwrap();
    let flash = Flash::new(vec![0; 4096]);
    let server = Server::new(ADDER, flash.clone(), || 0);
    let wire = Wire { server, flash, replies, noise, random: fastrand::Rng::with_seed(3) };
    let mut link =
        Link::new(reader, wire, Patience { resend: HASTY.resend, ..Patience::default() });
    link.hello().unwrap();
    link
}

fn refusal<T>(result: Result<T, Error>) -> Option<Refusal> {
    if let Err(Error::Refused(refusal)) = result { Some(refusal) } else { None }
}

#[test]
fn on_a_noisy_wire_every_request_is_carried_out_exactly_once() {
    let mut link = connect(4);
    let input: Vec<u8> = (0..SIZE).map(|i| (i % 200) as u8).collect();
    for step in 2..40 {
        assert_eq!(link.learn(Values::Raw(&input), LESSON).unwrap().0, [step; 4]);
        let sums: Vec<u8> = input.iter().map(|value| value + step).collect();
        assert_eq!(link.run(Values::Raw(&input)).unwrap().0, sums);
    }
    link.push(&input).unwrap();
    link.tell(&Request::Save).unwrap();
    assert!(link.reset().unwrap().learned);
    assert_eq!(link.pull().unwrap(), input);
}

#[test]
fn a_broken_push_leaves_the_saved_weights() {
    let mut link = connect(usize::MAX);
    link.push(&[9; SIZE]).unwrap();
    link.tell(&Request::Save).unwrap();

    link.tell(&Request::WriteWeights { offset: 0, bytes: &[4; 100] }).unwrap();
    assert_eq!(link.run(Values::Raw(&[0; SIZE])).unwrap().0, [9; SIZE]);
    for (weights, why) in [
        (&[4; SIZE - 1][..], Refusal::Malformed),
        (&[4; SIZE + 1], Refusal::Malformed),
        (&[255; SIZE], Refusal::NotFinite),
    ] {
        assert_eq!(refusal(link.push(weights)), Some(why));
        assert_eq!(link.pull().unwrap(), [9; SIZE]);
    }

    link.tell(&Request::Forget).unwrap();
    assert!(!link.reset().unwrap().learned);
    assert_eq!(link.pull().unwrap(), [1; SIZE]);
}

#[test]
fn short_inputs_other_versions_and_restarts_are_noticed() {
    let mut link = connect(usize::MAX);
    assert_eq!(refusal(link.run(Values::Raw(&[0; SIZE - 1]))), Some(Refusal::Malformed));
    let hello = Request::Hello { version: VERSION + 1 };
    assert_eq!(refusal(link.tell(&hello)), Some(Refusal::Version));
    link.tell(&Request::Reset).unwrap();
    assert_eq!(refusal(link.learn(Values::Raw(&[0; SIZE]), LESSON)), Some(Refusal::Restarted));
}

#[test]
fn a_board_with_a_damaged_checkpoint_serves_its_built_in_weights() {
    let flash: Flash = Flash::new(vec![0xFF; 4096]);
    let mut server = Server::new(ADDER, flash.clone(), || 0);
    for request in [Request::Hello { version: VERSION }, Request::Randomize(5), Request::Save] {
        for &byte in frame::encode(0, &request, &mut [0; MAX_FRAME]).unwrap() {
            server.receive(byte);
        }
    }
    let boot = || Server::new(ADDER, flash.clone(), || 0).model().weights().to_vec();
    assert_eq!(boot(), [5; SIZE]);
    flash.chip().bytes[300] ^= 4;
    assert_eq!(boot(), [1; SIZE]);
}

#[test]
fn levels_arrive_as_floats() {
    let mut link = connect(usize::MAX);
    link.push(&[0; SIZE]).unwrap();
    let (output, _) = link.run(Values::Levels { low: -1.0, step: 0.5, levels: &[5; 150] }).unwrap();
    assert_eq!(output, 1.5f32.to_le_bytes().repeat(150));
}

#[test]
fn silence_endless_noise_and_a_pulled_cable_are_errors() {
    let (silent, _open) = io::pipe().unwrap();
    assert!(matches!(Link::new(silent, io::sink(), HASTY).hello(), Err(Error::Silent(_))));
    assert!(matches!(Link::new(io::repeat(7), io::sink(), HASTY).hello(), Err(Error::Silent(_))));
    let mut pulled = Link::new(io::empty(), io::sink(), Patience::default());
    assert!(matches!(pulled.hello(), Err(Error::Lost(_))));
}

#[test]
fn the_longest_request_fits_a_frame() {
    let target = Target::Values(&[1; 4 * MAX_TARGETS]);
    let request = Request::Input {
        offset: u32::MAX,
        values: Values::Levels { low: 0.1, step: 0.1, levels: &[1; CHUNK] },
        then: Some(Action::Learn(Lesson {
            target,
            rate: u32::MAX,
            smoothing: 9,
            replays: u8::MAX,
        })),
    };
    assert!(frame::encode(u16::MAX, &request, &mut [0; MAX_FRAME]).is_some());
}
