//! The same movement by another person, who wears the sensor a little differently.

use anyhow::{Result, ensure};
use thumbnet::math;
use thumbnet::random::Random;
use thumbnet_build::signal::{Channel, Front};
use thumbnet_data::Dataset;

use super::{nearby, played};

/// The largest turn, in degrees.
const TURN: f32 = 30.0;
/// The most that a movement grows or shrinks, and that a take is faster or slower.
const SIZE: f32 = 0.2;
const SPEED: f32 = 0.15;

pub struct Motion<'a> {
    data: &'a Dataset,
    channels: Vec<Channel>,
    /// The channels of each sensor's x, y and z.
    triples: Vec<[usize; 3]>,
}

impl<'a> Motion<'a> {
    pub fn new(data: &'a Dataset) -> Result<Self> {
        let channels = match data.takes.as_ref().map(|takes| &takes.front) {
            Some(Front::Sensor(sensor)) => sensor.channels.clone(),
            _ => data
                .features
                .iter()
                .map(|name| Channel { name: name.clone(), step: 1.0, offset: 0.0 })
                .collect(),
        };
        let names = Vec::from_iter(channels.iter().map(|channel| channel.name.clone()));
        let triples = triples(&names);
        ensure!(
            !triples.is_empty(),
            "--augment motion needs three columns whose names differ only by x, y and z, and they are {names:?}"
        );
        Ok(Self { data, channels, triples })
    }

    /// The readings of an example: in steps of a sample for a take, and else in their own units.
    pub fn vary(&self, example: usize, random: &mut Random) -> Vec<f32> {
        let mut readings = match (&self.data.takes, self.data.window()) {
            (Some(takes), Some(window)) => {
                let (take, front, cut) = (takes.of(example), &takes.front, takes.cuts[example]);
                let speed = 1.0 + random.within(SPEED);
                let covered = (window as f32 * speed) as usize;
                let centred = cut.start + (window as isize - covered as isize) / 2;
                played(
                    take,
                    front,
                    nearby(centred, covered, take.length(front), random),
                    window,
                    speed,
                )
            }
            _ => self.data.input(example).to_vec(),
        };
        let (turn, width) = (turn(random), self.channels.len());
        let count = (readings.len() / width) as f32;
        for triple in &self.triples {
            // Gravity keeps its size, so only the movement about the mean is scaled.
            let mean =
                triple.map(|axis| readings[axis..].iter().step_by(width).sum::<f32>() / count);
            let (size, channels) =
                (1.0 + random.within(SIZE), triple.map(|axis| &self.channels[axis]));
            for reading in readings.chunks_exact_mut(width) {
                let scaled = |n: usize| mean[n] + size * (reading[triple[n]] - mean[n]);
                let [x, y, z] =
                    [0, 1, 2].map(|n| channels[n].offset + channels[n].step * scaled(n));
                for ((&axis, row), channel) in triple.iter().zip(&turn).zip(channels) {
                    reading[axis] =
                        (row[0] * x + row[1] * y + row[2] * z - channel.offset) / channel.step;
                }
            }
        }
        readings
    }
}

/// A rotation about any axis, by Rodrigues' formula.
fn turn(random: &mut Random) -> [[f32; 3]; 3] {
    let axis = [(); 3].map(|()| random.normal());
    let length = math::sqrt(axis.iter().map(|it| it * it).sum()).max(f32::MIN_POSITIVE);
    let [x, y, z] = axis.map(|it| it / length);
    let cos = math::cos(random.unit() * TURN.to_radians());
    let (sin, rest) = (math::sqrt(1.0 - cos * cos), 1.0 - cos);
    [
        [cos + rest * x * x, rest * x * y - sin * z, rest * x * z + sin * y],
        [rest * x * y + sin * z, cos + rest * y * y, rest * y * z - sin * x],
        [rest * x * z - sin * y, rest * y * z + sin * x, cos + rest * z * z],
    ]
}

/// The channels whose `names` differ only by x, y and z. Columns with no header go in threes.
fn triples(names: &[String]) -> Vec<[usize; 3]> {
    if names.len().is_multiple_of(3) && names.iter().all(|name| name.parse::<usize>().is_ok()) {
        return (0..names.len()).step_by(3).map(|x| [x, x + 1, x + 2]).collect();
    }
    let names = Vec::from_iter(names.iter().map(|name| name.to_lowercase()));
    let triple = |(x, name): (usize, &String)| {
        name.match_indices('x').find_map(|(at, _)| {
            let with = |axis| {
                names.iter().position(|it| *it == [&name[..at], axis, &name[at + 1..]].concat())
            };
            Some([x, with("y")?, with("z")?])
        })
    };
    names.iter().enumerate().filter_map(triple).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_are_found_by_name() {
        let of = |names: &str| triples(&Vec::from_iter(names.split(',').map(String::from)));
        assert_eq!(
            of("temp,AccZ,AccY,AccX,x-axis (deg/s),y-axis (deg/s),z-axis (deg/s)"),
            [[3, 2, 1], [4, 5, 6]]
        );
        assert_eq!(of("1,2,3"), [[0, 1, 2]]);
        assert!(of("x,y,lux").is_empty());
    }

    #[test]
    fn a_turn_is_a_small_rotation() {
        let random = &mut Random::new(1);
        for turn in (0..100).map(|_| turn(random)) {
            for (a, b) in (0..9).map(|n| (n / 3, n % 3)) {
                let product: f32 = turn[a].iter().zip(turn[b]).map(|(a, b)| a * b).sum();
                assert!((product - f32::from(u8::from(a == b))).abs() < 1e-3);
            }
            assert!(turn[0][0] + turn[1][1] + turn[2][2] > 0.99 + 2.0 * TURN.to_radians().cos());
        }
    }
}
