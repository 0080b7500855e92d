//! k-means clustering.

use super::scaling::{Moments, Sum};
use super::{Error, check, rows, rows_mut, sum_pairs};
use crate::random::Random;

const MAX_STEPS: usize = 100;

/// `K` centres among points of `N` values.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct KMeans<const N: usize, const K: usize> {
    /// The centre of each cluster.
    pub centres: [[f32; N]; K],
}

impl<const N: usize, const K: usize> KMeans<N, K> {
    /// Every centre at the origin.
    pub const ZEROED: Self = Self { centres: [[0.0; N]; K] };

    /// The cluster of `point`, and the squared distance to its centre.
    pub fn nearest(&self, point: &[f32; N]) -> (usize, f32) {
        nearest(self.centres.as_flattened(), point)
    }

    /// Puts the centres on points that are far apart, by k-means++.
    pub fn seed(&mut self, points: &[[f32; N]], seed: u64) -> Result<(), Error> {
        self.with_view(|mut view| view.seed(points.as_flattened(), &mut Random::new(seed)))
    }

    /// Moves each centre to the mean of its points; one with no points stays. Returns the inertia,
    /// the sum of the squared distances, from before the move.
    pub fn step(&mut self, points: &[[f32; N]]) -> Result<f32, Error> {
        self.with_view(|mut view| view.step(points.as_flattened()))
    }

    /// Takes steps from the present centres until they settle, or 100. Returns the last inertia.
    pub fn fit(&mut self, points: &[[f32; N]]) -> Result<f32, Error> {
        self.with_view(|mut view| view.fit(points.as_flattened()))
    }

    fn with_view<T>(&mut self, work: impl FnOnce(View) -> T) -> T {
        let mut members = [[Moments::EMPTY; N]; K];
        work(View {
            width: N,
            centres: self.centres.as_flattened_mut(),
            members: members.as_flattened_mut(),
        })
    }
}

/// A [`KMeans`] over borrowed memory. Points are back to back.
#[derive(Debug)]
pub struct View<'a> {
    /// The values in a point.
    pub width: usize,
    /// The centres, back to back.
    pub centres: &'a mut [f32],
    /// Scratch of the same length.
    pub members: &'a mut [Moments],
}

impl View<'_> {
    /// See [`KMeans::seed`].
    pub fn seed(&mut self, points: &[f32], random: &mut Random) -> Result<(), Error> {
        check(points)?;
        for start in (0..self.centres.len()).step_by(self.width.max(1)) {
            let (placed, rest) = self.centres.split_at_mut(start);
            // Draws in one pass, each point in proportion to its squared distance.
            let (mut total, mut drawn) = (Sum::ZERO, None);
            for point in rows(points, self.width) {
                let weight = if placed.is_empty() { 1.0 } else { nearest(placed, point).1 };
                total.add(weight);
                if random.unit() * total.total() < weight {
                    drawn = Some(point);
                }
            }
            rest[..self.width].copy_from_slice(drawn.ok_or(Error::TooFewExamples)?);
        }
        Ok(())
    }

    /// See [`KMeans::step`].
    pub fn step(&mut self, points: &[f32]) -> Result<f32, Error> {
        check(points)?;
        self.members.fill(Moments::EMPTY);
        let mut inertia = Sum::ZERO;
        for point in rows(points, self.width) {
            let (cluster, distance) = nearest(self.centres, point);
            inertia.add(distance);
            let members = rows_mut(self.members, self.width).nth(cluster).unwrap_or_default();
            members.iter_mut().zip(point).for_each(|(moments, &value)| moments.add(value));
        }
        for (centre, members) in self.centres.iter_mut().zip(&*self.members) {
            if members.count() > 0 {
                *centre = members.mean();
            }
        }
        Ok(inertia.total())
    }

    /// See [`KMeans::fit`].
    pub fn fit(&mut self, points: &[f32]) -> Result<f32, Error> {
        let mut inertia = f32::INFINITY;
        for _ in 0..MAX_STEPS {
            let before = core::mem::replace(&mut inertia, self.step(points)?);
            if inertia >= before * (1.0 - 1e-5) {
                break;
            }
        }
        Ok(inertia)
    }
}

fn nearest(centres: &[f32], point: &[f32]) -> (usize, f32) {
    let distance = |centre| sum_pairs(centre, point, |a, b| (a - b) * (a - b));
    let distances = rows(centres, point.len()).map(distance).enumerate();
    distances.fold((0, f32::INFINITY), |best, next| if next.1 < best.1 { next } else { best })
}
