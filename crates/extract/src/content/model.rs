//! Gradient-boosted trees, which give each block its chance of being content.
//!
//! `bench/train` writes `model.bin` from the pages of WCXB, which `NOTICE` credits. It holds the
//! number of features as a `u8`, and then each tree: its features as `u8`, and its thresholds and
//! leaves as little-endian `f32`.

use std::sync::LazyLock;

use super::features::Features;

/// Every tree is complete and this deep, so that walking one takes no branch.
const DEPTH: usize = 6;
const LEAVES: usize = 1 << DEPTH;
/// Rows are scored a few at a time, so that the processor can walk a tree for all of them at once.
const BATCH: usize = 16;

pub static MODEL: LazyLock<Model> =
    LazyLock::new(|| Model::parse(include_bytes!("model.bin")).expect("the model is whole"));

/// A `u8` indexes it with no check.
type Row = [f32; 256];

pub struct Model {
    features: usize,
    trees: Vec<Tree>,
}

/// The root is at 1, and the children of `n` are at `2n` and `2n + 1`.
struct Tree {
    features: [u8; LEAVES],
    thresholds: [f32; LEAVES],
    leaves: [f32; LEAVES],
}

impl Model {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (&features, mut bytes) = bytes.split_first()?;
        let mut trees = Vec::new();
        while !bytes.is_empty() {
            trees.push(Tree::parse(&mut bytes)?);
        }
        Some(Self { features: features.into(), trees })
    }

    /// For each row of `features`, the chance that its block is content.
    pub(super) fn chances(&self, features: &Features) -> Vec<f32> {
        let rows = features.rows.len();
        let (mut chances, mut values) = (Vec::with_capacity(rows), Vec::new());
        let mut batch: [Row; BATCH] = [[0.0; _]; _];
        for first in (0..rows).step_by(BATCH) {
            for (row, place) in (first..rows).zip(&mut batch) {
                values.clear();
                features.write(row, &mut values);
                assert_eq!(values.len(), self.features, "new features need bench/train");
                place[..values.len()].copy_from_slice(&values);
            }
            let mut sums = [0.0; BATCH];
            self.trees.iter().for_each(|tree| tree.add(&batch, &mut sums));
            chances.extend(sums.into_iter().take(rows - first).map(logistic));
        }
        chances
    }
}

impl Tree {
    fn parse(bytes: &mut &[u8]) -> Option<Self> {
        let features = bytes.split_off(..LEAVES)?.try_into().ok()?;
        Some(Self { features, thresholds: floats(bytes)?, leaves: floats(bytes)? })
    }

    fn add(&self, batch: &[Row; BATCH], sums: &mut [f32; BATCH]) {
        let mut nodes = [1; BATCH];
        for _ in 0..DEPTH {
            for (node, row) in nodes.iter_mut().zip(batch) {
                let value = row[usize::from(self.features[*node % LEAVES])];
                *node = 2 * *node + usize::from(value > self.thresholds[*node % LEAVES]);
            }
        }
        for (sum, node) in sums.iter_mut().zip(nodes) {
            *sum += self.leaves[node % LEAVES];
        }
    }
}

fn floats(bytes: &mut &[u8]) -> Option<[f32; LEAVES]> {
    let (floats, _) = bytes.split_off(..LEAVES * size_of::<f32>())?.as_chunks();
    Some(std::array::from_fn(|index| f32::from_le_bytes(floats[index])))
}

/// It does without `exp`, whose last digit differs between platforms, so that a laptop and a stack
/// choose the same content.
fn logistic(log_odds: f32) -> f32 {
    let odds_against = (0..10).fold(1.0 - f64::from(log_odds) / 1024.0, |power, _| power * power);
    (1.0 / (1.0 + odds_against)) as f32
}
