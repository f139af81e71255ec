//! The searched classifier is as good as scikit-learn's, on the same rows.

use std::process::Command;

use shardframe::ml::{
    Classification, Hyperband, Loss, Sampler, SgdClassifier, make_classification, score,
    train_test_split,
};
use shardframe::{Client, DataFrame, Result};

use crate::setting;

#[test]
fn the_search_scores_as_a_grid_search_in_scikit_learn_does() -> Result<()> {
    let Some(python) = setting("SHARDFRAME_TEST_PYTHON", "the comparison with scikit-learn") else {
        return Ok(());
    };
    for problem in [Classification::default(), Classification::default().informative(6).classes(3)]
    {
        let (train, test) = train_test_split(&make_classification(10_000, 200, &problem)?, 0.2, 0)?;
        let folder = tempfile::tempdir().unwrap();
        for (name, samples) in [("train", &train), ("test", &test)] {
            let path = |part| folder.path().join(format!("{name}_{part}.parquet"));
            DataFrame::from_array(samples.x(), (0..20).map(|at| at.to_string()))?
                .to_parquet(path("x"))?;
            DataFrame::from_array(samples.y(), ["y"])?.to_parquet(path("y"))?;
        }
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/tuned.py");
        let output = Command::new(&python).arg(script).arg(folder.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let theirs: f64 = String::from_utf8(output.stdout).unwrap().trim().parse().unwrap();

        let draw = |draw: &mut Sampler| {
            let loss =
                draw.choice([Loss::Hinge, Loss::Log, Loss::ModifiedHuber, Loss::SquaredHinge]);
            let model = SgdClassifier::default().loss(loss).alpha(draw.log_uniform(1e-4, 1.0));
            model.average(draw.choice([false, true]))
        };
        let search = Hyperband::new(81).fit(&Client::default(), &train, draw, Clone::clone)?;
        let ours = score(&search.best_model, &test)?.compute()?;
        println!("ours {ours}, scikit-learn's {theirs}");
        assert!(theirs > 0.6 && (ours - theirs).abs() < 0.02, "ours {ours}, theirs {theirs}");
    }
    Ok(())
}
