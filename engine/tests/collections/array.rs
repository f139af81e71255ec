//! Arrays agree with plain ndarray, at any chunking.

use fastrand::Rng;
use shardframe::Array;
use shardframe::ndarray::{self, ArrayD, Axis, Ix2, SliceInfoElem, array, s};

use crate::assert_fails;

/// The same values, lazy and plain. They are small whole numbers, so most results are exact.
struct Both(Array<f64>, ArrayD<f64>);

/// Uneven, and some are empty.
fn random_chunks(rng: &mut Rng, shape: &[usize]) -> Vec<Vec<usize>> {
    let mut sizes = |&len: &usize| {
        let mut borders =
            Vec::from_iter((0..rng.usize(..6)).map(|_| rng.usize(..=len)).chain([0, len]));
        borders.sort_unstable();
        borders.windows(2).map(|ends| ends[1] - ends[0]).collect()
    };
    shape.iter().map(&mut sizes).collect()
}

fn random(rng: &mut Rng, shape: &[usize]) -> Both {
    let plain = ArrayD::from_shape_fn(shape, |_| f64::from(rng.i8(-4..5)));
    let chunk: Vec<_> = shape.iter().map(|_| rng.usize(1..6)).collect();
    let lazy = Array::from_ndarray(plain.clone(), &chunk).unwrap();
    Both(
        if rng.bool() { lazy } else { lazy.rechunk_to(&random_chunks(rng, shape)).unwrap() },
        plain,
    )
}

fn random_slice(rng: &mut Rng, shape: &[usize]) -> Vec<SliceInfoElem> {
    let mut parts = Vec::new();
    for len in shape.iter().map(|&len| len as isize) {
        parts.extend((rng.u8(..9) == 0).then_some(SliceInfoElem::NewAxis));
        let (start, end) =
            (rng.isize(-len..=len / 2), rng.bool().then(|| rng.isize(-1.min(len)..=len)));
        parts.push(match rng.u8(..5) {
            0 if len > 0 => SliceInfoElem::Index(rng.isize(-len..len)),
            _ => SliceInfoElem::Slice { start, end, step: [1, 1, 2, 3, -1, -2][rng.usize(..6)] },
        });
    }
    parts
}

fn step(rng: &mut Rng, Both(lazy, plain): Both) -> shardframe::graph::Result<Both> {
    let (mut shape, axis) = (lazy.shape(), rng.choice(0..lazy.ndim()));
    Ok(match (rng.u8(..9), axis) {
        (0, _) => {
            let parts = random_slice(rng, &shape);
            Both(lazy.slice(&parts)?, plain.slice_move(&parts[..]))
        }
        (1, _) => {
            let mut axes = Vec::from_iter(0..shape.len());
            rng.shuffle(&mut axes);
            Both(lazy.permute_axes(&axes)?, plain.permuted_axes(axes))
        }
        (2 | 3, _) => {
            let mut other_length = |&len: &usize| match len {
                1 => rng.usize(..4),
                _ => {
                    if rng.bool() {
                        1
                    } else {
                        len
                    }
                }
            };
            let shape: Vec<_> = shape.iter().map(&mut other_length).collect();
            let skipped = rng.usize(..=shape.len());
            let other = random(rng, &shape[skipped..]);
            match rng.bool() {
                true => Both((&lazy - &other.0)?, &plain - &other.1),
                false => Both((&other.0 * &lazy)?, &other.1 * &plain),
            }
        }
        (4, Some(axis)) => {
            shape[axis] = rng.usize(..5);
            let other = random(rng, &shape);
            let joined = ndarray::concatenate(Axis(axis), &[other.1.view(), plain.view()]);
            Both(Array::concatenate(axis, [&other.0, &lazy])?, joined.unwrap())
        }
        (5, Some(axis)) => Both(lazy.sum_axes(&[axis])?, plain.sum_axis(Axis(axis))),
        (6, Some(axis)) if shape[axis] > 0 => {
            let largest = plain.fold_axis(Axis(axis), f64::MIN, |a, b| a.max(*b));
            Both(lazy.max_axes(&[axis])?, largest)
        }
        (7, _) if shape.len() == 2 => {
            let columns = rng.usize(..7);
            let other = random(rng, &[shape[1], columns]);
            let [left, right] =
                [plain, other.1].map(|side| side.into_dimensionality::<Ix2>().unwrap());
            Both(lazy.dot(&other.0)?, left.dot(&right).into_dyn())
        }
        _ => Both(2.0 - lazy.rechunk_to(&random_chunks(rng, &shape))?, 2.0 - plain),
    })
}

#[test]
fn random_pipelines_agree_with_ndarray() {
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let shape = Vec::from_iter((0..rng.usize(..4)).map(|_| rng.usize(..9)));
        let mut both = random(rng, &shape);
        for _ in 0..rng.usize(1..5) {
            both = step(rng, both).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert_eq!(both.0.shape(), both.1.shape(), "seed {seed}");
        }
        assert_eq!(both.0.compute().unwrap(), both.1, "seed {seed}");
    }
}

#[test]
fn reductions_along_several_axes_agree_with_ndarray() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let shape = [(); 3].map(|()| rng.usize(1..12));
        let (Both(lazy, plain), kept) = (random(rng, &shape), rng.usize(..3));
        let (lazy, axes) = (lazy + 1e6, [(kept + 2) % 3, (kept + 1) % 3]);
        let ours = [
            lazy.mean_axes(&axes),
            lazy.var_axes(&axes),
            lazy.std_axes(&axes),
            lazy.min_axes(&axes),
        ];
        let ours = ours.map(|lazy| lazy.unwrap().compute().unwrap());
        for (at, part) in plain.axis_iter(Axis(kept)).enumerate() {
            let least = part.fold(f64::MAX, |a, b| a.min(*b));
            let expected = [part.mean().unwrap() + 1e6, part.var(0.0), part.std(0.0), least + 1e6];
            assert!((0..4).all(|of| (ours[of][at] - expected[of]).abs() < 1e-8), "seed {seed}");
        }
    }
}

#[test]
fn made_arrays_do_not_depend_on_their_chunks() {
    let made =
        |chunk: &[usize], seed| Array::<f64>::random_normal(&[200, 90], chunk, seed).unwrap();
    let normal = made(&[200, 90], 1).compute().unwrap();
    assert_eq!(made(&[7, 13], 1).compute().unwrap(), normal);
    assert!(normal.mean().unwrap().abs() < 0.03 && (normal.std(0.0) - 1.0).abs() < 0.03);
    let other = made(&[7, 13], 2).compute().unwrap();
    for (a, b) in [
        (normal.slice(s![.., 1..]), normal.slice(s![.., ..-1])),
        (normal.slice(s![.., ..]), other.slice(s![.., ..])),
    ] {
        assert!((&a * &b).mean().unwrap().abs() < 0.03);
    }
    let uniform = Array::<f32>::random(&[9000], &[100], 1).unwrap().compute().unwrap();
    assert!(
        (uniform.mean().unwrap() - 0.5).abs() < 0.02
            && uniform.iter().all(|x| (0.0..=1.0).contains(x))
    );
    let dice = Array::random_integers(&[500], &[64], 1..7, 1).unwrap();
    assert_eq!(
        [dice.min(), dice.max()].map(|end| end.unwrap().item().unwrap().compute().unwrap()),
        [1, 6]
    );

    let table = Array::from_fn(&[2, 3], &[1, 2], |at| (10 * at[0] + at[1]) as i32).unwrap();
    assert_eq!(table.compute().unwrap(), array![[0, 1, 2], [10, 11, 12]].into_dyn());
    assert_eq!(
        Array::arange(-2..2, 3).unwrap().compute().unwrap(),
        array![-2, -1, 0, 1].into_dyn()
    );
    let line = Array::<f64>::linspace(1.0, 2.0, 3, 2).unwrap();
    assert_eq!(line.compute().unwrap(), array![1.0, 1.5, 2.0].into_dyn());
    assert_eq!(line.dot(&line).unwrap().item().unwrap().compute().unwrap(), 7.25);
    let ones = Array::ones(&[2, 3], &[1, 1]).unwrap();
    assert_eq!(ones.dot(&line).unwrap().compute().unwrap(), array![4.5, 4.5].into_dyn());
}

#[test]
fn a_slice_of_a_huge_array_computes_only_its_blocks() {
    let huge =
        Array::from_fn(&[100_000, 100_000], &[100, 100], |at| (at[0] - at[1]) as i64).unwrap();
    let corner = huge.transpose().unwrap().slice(s![1, -2..]).unwrap();
    assert_eq!(corner.compute().unwrap(), array![99_997, 99_998].into_dyn());
    assert_fails(huge.compute(), "too large to hold in memory");
}

#[test]
fn integers_never_wrap_and_nan_is_not_lost() {
    let large = Array::full(&[4], &[3], i32::MAX).unwrap();
    assert_eq!(large.sum().unwrap().item().unwrap().compute().unwrap(), 4 * i64::from(i32::MAX));
    assert_fails((&large + 1).compute(), "task add[");
    assert_fails((&large / 0).compute(), "divided by zero");
    assert_fails(Array::full(&[4], &[1], i64::MAX).unwrap().sum().unwrap().compute(), "overflows");
    let with_nan = Array::from_ndarray(array![1.0, f64::NAN, 0.0], &[1]).unwrap();
    for reduced in [with_nan.min(), with_nan.max(), with_nan.var()] {
        assert!(reduced.unwrap().item().unwrap().compute().unwrap().is_nan());
    }
}

#[test]
fn shapes_that_do_not_fit_are_named() {
    let a = Array::<f64>::zeros(&[4, 3], &[2, 2]).unwrap();
    let b = a.transpose().unwrap();
    assert_fails(&a + &b, "the shapes [4, 3] and [3, 4] do not broadcast");
    assert_fails(a.dot(&a), "cannot multiply the shapes [4, 3] and [4, 3]");
    assert_fails(Array::concatenate(0, [&a, &b]), "cannot join [4, 3] and [3, 4] along axis 0");
    assert_fails(a.sum_axes(&[2]), "has no axis 2");
    assert_fails(a.sum_axes(&[1, 1]), "has an axis twice");
    assert_fails(a.slice(s![4, ..]), "4 is outside an axis of length 4");
    assert_fails(a.slice(s![..]), "the slice has 1 axes, and the array 2");
    assert_fails(a.slice(s![..0, ..]).unwrap().max(), "empty axis");
    assert_fails(a.permute_axes(&[0, 0]), "not an order of 2 axes");
    assert_fails(a.rechunk(&[0, 1]), "cannot be cut");
    assert_fails(a.rechunk_to(&[vec![4], vec![1]]), "add up to [4, 1]");
    assert_fails(a.item(), "not one element");
    assert_fails(Array::<f64>::zeros(&[1 << 40], &[1]), "make them larger");
    assert_fails(Array::<f64>::zeros(&[1 << 40], &[1 << 40]), "too large to hold");
    let flipped = a.map_blocks(|block| Ok(block.t().to_owned())).unwrap();
    assert_fails(flipped.compute(), "the block has the shape [1, 2], and its chunk [2, 1]");
}
