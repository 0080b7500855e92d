//! Least squares, ridge and polynomial regression.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use thumbnet::classic::least_squares::View;
use thumbnet::classic::scaling::Moments;
use thumbnet_build::graph::{BinaryKind, Concat, Op, TensorId};
use thumbnet_data::Dataset;

use super::Builder;

/// The most inputs of a linear fit, and the most terms of a polynomial.
const MAX_INPUTS: usize = 4096;
const MAX_TERMS: usize = 1000;

/// Returns the number of parameters.
pub fn fit(
    graph: &mut Builder,
    data: &Dataset,
    targets: &[f32],
    degree: usize,
    lambda: f32,
) -> Result<usize> {
    let basis = Basis::new(data.shape.values(), degree)?;
    let outputs = targets.len() / data.len();
    let (mut weights, mut bias) = (Vec::new(), Vec::new());
    for output in 0..outputs {
        let sample = |index: usize| (data.input(index), targets[index * outputs + output]);
        let mut factor = Factor::of(&basis, 0..data.len(), &sample)?;
        factor.view().penalise(lambda);
        bias.push(factor.view().solve()?);
        weights.extend(factor.row);
    }
    let (terms, parameters) = (basis.write(graph), weights.len() + bias.len());
    graph.dense("weights", terms, weights, bias);
    Ok(parameters)
}

/// The memory of a least-squares fit.
struct Factor {
    triangle: Vec<f32>,
    rotated: Vec<f32>,
    inputs: Vec<Moments>,
    target: Moments,
    row: Vec<f32>,
}

impl Factor {
    /// Takes in `samples` by halves, so that any number of threads gives the same result.
    fn of<'a>(
        basis: &Basis,
        samples: std::ops::Range<usize>,
        sample: &(impl Fn(usize) -> (&'a [f32], f32) + Sync),
    ) -> Result<Self> {
        let n = basis.len();
        if samples.len() > 4096.max(16 * n) {
            let middle = samples.start + samples.len() / 2;
            let halves = [samples.start..middle, middle..samples.end].into_par_iter();
            let mut halves: Vec<_> =
                halves.map(|half| Self::of(basis, half, sample)).collect::<Result<_>>()?;
            let (mut second, mut first) = (halves.remove(1), halves.remove(0));
            first.view().merge(&second.view());
            return Ok(first);
        }
        let (zeros, inputs) = (vec![0.0; n], vec![Moments::EMPTY; n]);
        let mut factor = Self {
            triangle: vec![0.0; n * n],
            rotated: zeros.clone(),
            inputs,
            target: Moments::EMPTY,
            row: zeros,
        };
        let mut terms = Vec::new();
        for (input, target) in samples.map(sample) {
            basis.evaluate(input, &mut terms);
            factor.view().add(&terms, target)?;
        }
        Ok(factor)
    }

    fn view(&mut self) -> View<'_> {
        let Self { triangle, rotated, inputs, target, row } = self;
        View { triangle, rotated, inputs, target, row }
    }
}

/// Every product of the inputs up to some degree, by rising degree.
struct Basis {
    inputs: usize,
    /// The terms of each degree from 2.
    degrees: Vec<Vec<Term>>,
}

/// A term of the degree below, times an input.
#[derive(Clone, Copy)]
struct Term {
    parent: usize,
    input: usize,
}

impl Basis {
    fn new(inputs: usize, degree: usize) -> Result<Self> {
        ensure!(
            inputs <= MAX_INPUTS,
            "least squares takes at most {MAX_INPUTS} inputs, not {inputs}"
        );
        let mut basis = Self { inputs, degrees: vec![] };
        let mut terms = Vec::from_iter((0..inputs).map(|input| Term { parent: 0, input }));
        for _ in 1..degree {
            // Inputs only rise along a term, so that each product appears once.
            let children = |(parent, term): (usize, &Term)| {
                (term.input..inputs).map(move |input| Term { parent, input })
            };
            terms = terms.iter().enumerate().flat_map(children).take(MAX_TERMS).collect();
            basis.degrees.push(terms.clone());
            ensure!(
                basis.len() <= MAX_TERMS,
                "degree {degree} in {inputs} inputs has more than {MAX_TERMS} terms; lower it, or choose --features"
            );
        }
        Ok(basis)
    }

    fn len(&self) -> usize {
        self.inputs + self.degrees.iter().map(Vec::len).sum::<usize>()
    }

    fn evaluate(&self, input: &[f32], values: &mut Vec<f32>) {
        values.clear();
        values.extend(input);
        let mut parents = 0;
        for terms in &self.degrees {
            let start = values.len();
            terms
                .iter()
                .for_each(|term| values.push(values[parents + term.parent] * input[term.input]));
            parents = start;
        }
    }

    /// Adds the nodes that compute the terms.
    fn write(&self, graph: &mut Builder) -> TensorId {
        let (mut parts, mut parents) = (vec![graph.input], self.inputs);
        for (degree, terms) in (2..).zip(&self.degrees) {
            let mut pick = |name: &str, from: TensorId, width: usize, index: fn(&Term) -> usize| {
                if terms.len() == 1 {
                    return from;
                }
                let ones = terms
                    .iter()
                    .flat_map(|term| (0..width).map(move |n| f32::from(n == index(term))));
                graph.dense(
                    &format!("{name} {degree}"),
                    from,
                    ones.collect(),
                    vec![0.0; terms.len()],
                )
            };
            let lower = pick("lower terms", parts[degree - 2], parents, |term| term.parent);
            let factors = pick("factors", parts[0], self.inputs, |term| term.input);
            parts.push(graph.binary(&format!("degree {degree}"), BinaryKind::Mul, lower, factors));
            parents = terms.len();
        }
        match parts[..] {
            [input] => input,
            _ => graph.node("terms", Op::Concat(Concat { axis: 1 }), &parts, &[1, self.len()]),
        }
    }
}
