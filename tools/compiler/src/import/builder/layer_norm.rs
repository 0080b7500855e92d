//! Finds layer and RMS norms that an exporter wrote out as a dozen f32 nodes. As one node they are
//! faster, and lose far less when they are quantized.
//!
//! Each exporter spells them its own way, so nodes are not matched by pattern. Each is multiplied out
//! in terms of the input and its statistics, until one comes to a norm.

use std::collections::{BTreeMap, HashMap};

use crate::graph::{
    Binary, BinaryKind, Clamp, Graph, Node, Normalize, NormalizeKind, Op, Reduce, ReduceKind,
    Tensor, TensorId, Unary,
};

/// How many nodes to either side of a mean are looked at.
const REACH: usize = 64;
const MAX_TERMS: usize = 6;
const MAX_POWER: i8 = 4;
/// The most coefficients that are worked out in one graph.
const MAX_WORK: usize = 1 << 24;

/// The powers of a value, of its row's mean, of the row's mean square, and of the norm's factor.
type Powers = [i8; 4];
const ONE: Powers = [0, 0, 0, 0];
const VALUE: Powers = [1, 0, 0, 0];
const FACTOR: Powers = [0, 0, 0, 1];
const DIVISOR: Powers = [0, 0, 0, -1];

/// A sum of terms, each with a coefficient for every place in a row.
#[derive(Clone, Default, PartialEq)]
struct Polynomial(BTreeMap<Powers, Vec<f64>>);

impl Polynomial {
    fn term(powers: Powers, coefficients: Vec<f64>) -> Self {
        Self::default().plus(powers, coefficients)
    }

    fn plus(mut self, powers: Powers, mut coefficients: Vec<f64>) -> Self {
        let earlier = self.0.remove(&powers).unwrap_or_default();
        coefficients.iter_mut().zip(earlier).for_each(|(sum, earlier)| *sum += earlier);
        if coefficients.iter().any(|&coefficient| coefficient != 0.0) {
            self.0.insert(powers, coefficients);
        }
        self
    }

    fn add(&self, other: &Self, sign: f64) -> Self {
        let signed = |all: &[f64]| all.iter().map(|coefficient| sign * coefficient).collect();
        other.0.iter().fold(self.clone(), |sum, (&powers, all)| sum.plus(powers, signed(all)))
    }

    fn times(&self, other: &Self) -> Self {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        pairs.fold(Self::default(), |sum, ((p, a), (q, b))| {
            let powers = std::array::from_fn(|at| p[at] + q[at]);
            sum.plus(powers, a.iter().zip(b).map(|(a, b)| a * b).collect())
        })
    }

    /// The mean over a row.
    fn mean(&self) -> Option<Self> {
        self.0.iter().try_fold(Self::default(), |sum, (&[value, mean, square, factor], all)| {
            let powers = [0, mean + i8::from(value == 1), square + i8::from(value == 2), factor];
            (value <= 2 && is_uniform(all)).then(|| sum.plus(powers, all.clone()))
        })
    }

    /// Takes out a term, and gives its coefficients.
    fn split(&self, powers: Powers, len: usize) -> (Vec<f64>, Self) {
        let mut rest = self.clone();
        (rest.0.remove(&powers).unwrap_or(vec![0.0; len]), rest)
    }
}

fn is_uniform(values: &[f64]) -> bool {
    values.iter().all(|&value| value == values[0])
}

/// What is known of the tensors that follow from one input.
struct Expansion<'a> {
    graph: &'a Graph,
    /// The input's, whose last axis is the row.
    shape: &'a [usize],
    len: usize,
    known: HashMap<TensorId, Polynomial>,
    /// The norm whose factor has been met.
    norm: Option<Normalize>,
}

impl Expansion<'_> {
    fn unit(&self, powers: Powers) -> Polynomial {
        Polynomial::term(powers, vec![1.0; self.len])
    }

    fn operand(&self, node: &Node, operand: usize) -> Option<Polynomial> {
        let (id, output) = (node.inputs[operand], &self.graph[node.output()]);
        let (tensor, rows) = (&self.graph[id], &self.shape[..self.shape.len() - 1]);
        let (last, leading) = tensor.shape.split_last()?;
        // Arithmetic on statistics alone has one value for each row, under any shape.
        let is_statistic = output.values() == rows.iter().product::<usize>();
        if tensor.constant.is_none() {
            let fits = leading == rows && [1, self.len].contains(last)
                || is_statistic && tensor.values() == output.values();
            return self.known.get(&id).filter(|_| fits).cloned();
        }
        let fits =
            tensor.values() == 1 || !is_statistic && [tensor.values(), *last] == [self.len; 2];
        let values = fits.then(|| tensor.reals())??.into_iter().map(f64::from);
        Some(Polynomial::term(ONE, values.cycle().take(self.len).collect()))
    }

    fn expand(&mut self, node: &Node) -> Option<Polynomial> {
        node.inputs.iter().find(|id| self.known.contains_key(id))?;
        if let (Op::Reshape, [input]) = (&node.op, &node.inputs[..]) {
            return self.known.get(input).cloned();
        }
        let a = self.operand(node, 0)?;
        let result = match node.op {
            Op::Reduce(_)
                if is_row_mean(self.graph, node)
                    && self.graph[node.inputs[0]].shape == self.shape =>
            {
                a.mean()?
            }
            Op::Unary(Unary::Rsqrt) => self.root(&a, FACTOR)?,
            Op::Unary(Unary::Sqrt) => self.root(&a, DIVISOR)?,
            Op::Unary(Unary::Reciprocal) if a == self.unit(DIVISOR) => self.unit(FACTOR),
            Op::Unary(Unary::Clamp(clamp)) => self.clamped(a, clamp)?,
            Op::Binary(Binary { kind, clamp }) => {
                let b = self.operand(node, 1)?;
                let result = match kind {
                    BinaryKind::Add => a.add(&b, 1.0),
                    BinaryKind::Sub => a.add(&b, -1.0),
                    BinaryKind::Mul => a.times(&b),
                    BinaryKind::Div if b == self.unit(DIVISOR) => a.times(&self.unit(FACTOR)),
                    BinaryKind::SquaredDifference => a.add(&b, -1.0).times(&a.add(&b, -1.0)),
                    _ => return None,
                };
                self.clamped(result, clamp)?
            }
            _ => return None,
        };
        let is_low = result.0.keys().flatten().all(|power| power.abs() <= MAX_POWER);
        (is_low && result.0.len() <= MAX_TERMS).then_some(result)
    }

    /// The norm that divides by the root of this, if it is a variance or a mean square.
    fn kind(&self, spread: &Polynomial) -> Option<NormalizeKind> {
        let square = self.unit([0, 0, 1, 0]);
        let variance = square.add(&self.unit([0, 2, 0, 0]), -1.0);
        let kinds = [(square, NormalizeKind::Rms), (variance, NormalizeKind::Layer)];
        kinds.into_iter().find(|(own, _)| own == spread).map(|(_, kind)| kind)
    }

    /// Keras keeps a variance from going negative, which only rounding could make it.
    fn clamped(&self, x: Polynomial, clamp: Clamp) -> Option<Polynomial> {
        (clamp == Clamp::NONE || clamp == Clamp::RELU && self.kind(&x).is_some()).then_some(x)
    }

    /// `powers`, if `radicand` is a variance or a mean square, and an epsilon.
    fn root(&mut self, radicand: &Polynomial, powers: Powers) -> Option<Polynomial> {
        let (epsilon, spread) = radicand.split(ONE, self.len);
        let kind = self.kind(&spread)?;
        let norm = Normalize { kind, epsilon: epsilon[0] as f32 };
        let fits = is_uniform(&epsilon) && (0.0..1e30).contains(&norm.epsilon);
        (fits && *self.norm.get_or_insert(norm) == norm).then(|| self.unit(powers))
    }

    /// The norm, its gains and its offsets, if that is what `result` is.
    fn as_norm(&self, result: &Polynomial) -> Option<(Normalize, [Vec<f64>; 2])> {
        let (norm, (offsets, scaled)) = (self.norm?, result.split(ONE, self.len));
        let gains = scaled.0.get(&[1, 0, 0, 1])?.clone();
        let centre = if norm.kind == NormalizeKind::Layer { -1.0 } else { 0.0 };
        let centred = self.unit(VALUE).add(&self.unit([0, 1, 0, 0]), centre);
        let is_norm = scaled == centred.times(&Polynomial::term(FACTOR, gains.clone()));
        let is_finite = gains.iter().chain(&offsets).all(|&value| (value as f32).is_finite());
        (is_norm && is_finite).then_some((norm, [gains, offsets]))
    }
}

fn is_row_mean(graph: &Graph, node: &Node) -> bool {
    let Op::Reduce(Reduce { kind: ReduceKind::Mean, axes }) = &node.op else { return false };
    let input = &graph[node.inputs[0]];
    input.element.is_real() && axes[..] == [input.shape.len().wrapping_sub(1)]
}

/// A node that is a norm of `input`, with a gain and an offset.
struct Found {
    node: usize,
    input: TensorId,
    norm: Normalize,
    terms: [Vec<f64>; 2],
}

/// The norm that the node `mean` is a part of, if there is one.
fn find(graph: &Graph, mean: usize, work: &mut usize) -> Option<Found> {
    let near = mean.saturating_sub(REACH)..graph.nodes.len().min(mean + REACH);
    let writer = |id| graph.nodes[near.clone()].iter().find(|node| node.outputs == [id]);
    let reshaped =
        |&id: &TensorId| Some(writer(id).filter(|node| node.op == Op::Reshape)?.inputs[0]);
    let source = |id| std::iter::successors(Some(id), reshaped).last().unwrap_or(id);
    let mut input = graph.nodes[mean].inputs[0];
    // An RMS norm starts with the mean of squares.
    if let Some(Node { op: Op::Binary(Binary { kind: BinaryKind::Mul, .. }), inputs, .. }) =
        writer(input)
        && source(inputs[0]) == source(inputs[1])
    {
        input = inputs[0];
    }
    let shape = &graph[input].shape[..];
    let len = *shape.last().filter(|&&len| len > 1 && len * MAX_TERMS < *work)?;
    let mut expansion = Expansion { graph, shape, len, known: HashMap::new(), norm: None };
    expansion.known.insert(source(input), expansion.unit(VALUE));
    for node in near {
        if node > mean && matches!(graph.nodes[node].op, Op::LoopStart(_) | Op::LoopEnd(_)) {
            return None;
        }
        *work = work.checked_sub(len)?;
        let Some(result) = expansion.expand(&graph.nodes[node]) else { continue };
        let output = graph.nodes[node].output();
        if let Some((norm, terms)) = expansion.as_norm(&result) {
            return (node > mean && graph[output].shape == shape).then_some(Found {
                node,
                input,
                norm,
                terms,
            });
        }
        expansion.known.insert(output, result);
    }
    None
}

/// Rewrites the last node of each norm. The others are then unused, unless something else reads them.
pub(super) fn restore(graph: &mut Graph) {
    let (mut index, mut work) = (0, MAX_WORK);
    while index < graph.nodes.len() {
        let found = is_row_mean(graph, &graph.nodes[index]).then(|| find(graph, index, &mut work));
        if let Some(Found { node, input, norm, terms: [gains, offsets] }) = found.flatten() {
            let mut later = graph.nodes.split_off(node);
            let like: Tensor = graph[later[0].output()].clone();
            let mut x = graph.add_node(Op::Normalize(norm), &[input], like.clone());
            for (kind, values, neutral) in
                [(BinaryKind::Mul, gains, 1.0), (BinaryKind::Add, offsets, 0.0)]
            {
                if values.iter().any(|&value| value != neutral) {
                    let values = Vec::from_iter(values.into_iter().map(|value| value as f32));
                    let constant = graph.add_constant(&like.name, &[values.len()], &values);
                    let op = Op::Binary(Binary { kind, clamp: Clamp::NONE });
                    x = graph.add_node(op, &[x, constant], like.clone());
                }
            }
            (later[0].op, later[0].inputs) = (Op::Reshape, vec![x]);
            graph.nodes.extend(later);
        }
        index += 1;
    }
}
