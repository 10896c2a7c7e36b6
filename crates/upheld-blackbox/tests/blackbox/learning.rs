use std::sync::Arc;
use std::sync::atomic::Ordering;

use upheld_blackbox::{Algorithm, Control, Error, Evidence, Fault, Model, Options, Progress};

use crate::{assert_exact, corpus, learn, random_model, simulated, tampered, versioned};

fn brief() -> Options {
    Options { patience: Some(5_000), ..Options::default() }
}

#[test]
#[ignore = "needs the corpus"]
fn every_public_model_is_learned_exactly() {
    let paths = std::fs::read_dir(corpus("automata")).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|extension| extension == "dot")).collect();
    assert_eq!(paths.len(), 19);
    for path in paths {
        let model = Model::parse("model", &std::fs::read_to_string(&path).unwrap()).unwrap();
        let learned = learn(simulated(&model), &Options::default());
        assert_exact(&learned, &model);
        assert_eq!(learned.states(), model.states.len(), "{path:?}");
        let options = Options { algorithm: Algorithm::LStar, oracle: Some(model.clone()), ..Options::default() };
        assert_exact(&learn(simulated(&model), &options), &model);
    }
}

#[test]
fn several_instances_learn_the_same_whatever_their_timing() {
    let model = random_model(30, 3, 1);
    let [first, second] = [(); 2].map(|()| learn((0..3).flat_map(|_| simulated(&model)).collect(), &brief()));
    assert_exact(&first, &model);
    assert_eq!(first.costs, second.costs);
}

#[test]
fn wrong_outputs_and_wrong_refusals_are_outvoted() {
    for seed in 0..40 {
        let (model, mut random) = (random_model(20, 4, seed), fastrand::Rng::with_seed(seed));
        let flaky = tampered(&model, move |answer| match random.u32(..1500) {
            0 => Ok(None),
            1 => Ok(Some("o1".into())),
            2 => Ok(Some("noise".into())),
            _ => answer,
        });
        let learned = learn(flaky, &brief());
        assert_exact(&learned, &model);
        assert!(learned.costs.outvoted > 0 && learned.costs.steps < 100_000, "{:?}", learned.costs);
    }
}

#[test]
fn a_coin_is_reported_with_two_runs() {
    let (model, mut random) =
        (crate::dot(r#"s0 -> s1 [label="a/x"] s1 -> s0 [label="a/heads"]"#), fastrand::Rng::with_seed(1));
    let coin = tampered(&model, move |answer| {
        Ok(answer?.map(|side| if side == "heads" && random.bool() { "tails".into() } else { side }))
    });
    let Evidence::Cut(Error::Nondeterministic { runs, .. }) = learn(coin, &brief()).evidence else { panic!() };
    let [(before, one), (same, other)] = [0, 1].map(|run| runs[run].rsplit_once(' ').unwrap());
    assert_eq!((before, one.min(other), one.max(other)), (same, "heads", "tails"));
}

#[test]
fn a_lost_run_is_made_again_but_not_for_ever() {
    let (model, mut steps) = (random_model(5, 2, 1), 0);
    let lost = || Err(Fault::Lost("it crashed".to_owned()));
    let now_and_then = tampered(&model, |answer| {
        steps += 1;
        if steps % 500 == 0 { lost() } else { answer }
    });
    let learned = learn(now_and_then, &brief());
    assert_exact(&learned, &model);
    assert_eq!(learned.costs.restarts, steps / 500);
    let failure = learn(tampered(&model, |_| lost()), &brief()).failure().unwrap().to_string();
    assert_eq!(failure, "it crashed\nthis was in the run i0, on each of 3 attempts");
}

#[test]
fn a_resumed_job_asks_only_what_is_left() {
    let (model, folder) = (random_model(25, 3, 2), tempfile::tempdir().unwrap());
    let path = folder.path().join("runs");
    let options = Options { checkpoint: Some(path.clone()), ..brief() };
    let whole = learn(versioned(&model, "1"), &brief()).costs;

    let first = learn(versioned(&model, "1"), &Options { budget: Some(600), ..options.clone() });
    assert!(matches!(first.evidence, Evidence::Cut(Error::Limit(_))) && first.costs.steps == 600);
    let torn = std::fs::read_to_string(&path).unwrap() + "[[0,1],[2";
    std::fs::write(&path, torn).unwrap();
    let second = learn(versioned(&model, "1"), &options);
    assert_exact(&second, &model);
    assert!(second.costs.recalled_steps > 570);
    assert_eq!(second.costs.steps + second.costs.recalled_steps, whole.steps);
    assert_eq!(learn(versioned(&model, "1"), &options).costs.steps, 0);

    assert_exact(
        &learn(versioned(&model, "1"), &Options { seed: 9, algorithm: Algorithm::LStar, ..options.clone() }),
        &model,
    );
    let text = std::fs::read_to_string(&path).unwrap();
    assert_eq!(text.lines().collect::<std::collections::HashSet<_>>().len(), text.lines().count());

    let other = upheld_blackbox::learn(versioned(&random_model(3, 2, 1), "1"), &options, &Control::default());
    assert!(other.unwrap_err().to_string().contains("a system with other inputs"));
    for system in [versioned(&model, "2"), simulated(&model)] {
        let other = upheld_blackbox::learn(system, &options, &Control::default());
        assert!(other.unwrap_err().to_string().contains("another version of the system"));
    }
    std::fs::write(&path, "my notes").unwrap();
    let foreign = upheld_blackbox::learn(versioned(&model, "1"), &options, &Control::default());
    assert!(foreign.unwrap_err().to_string().contains("is not a checkpoint"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "my notes");
}

#[test]
fn a_checkpoint_never_passes_for_a_system_that_has_changed() {
    for seed in 0..40 {
        let (model, folder) = (random_model(12, 3, seed), tempfile::tempdir().unwrap());
        let path = folder.path().join("runs");
        let options = Options { checkpoint: Some(path.clone()), extra_states: (seed % 2 == 0).then_some(1), ..brief() };
        let budget =
            (seed % 4 > 1).then_some(learn(simulated(&model), &Options { checkpoint: None, ..options.clone() }));
        let budget = budget.map(|whole| whole.costs.steps * 9 / 10);
        learn(simulated(&model), &Options { budget, ..options.clone() });

        let (mut changed, kept) = (model.clone(), std::fs::read(&path).unwrap());
        let edge = &mut changed.transitions[seed as usize % 36];
        edge.to = (edge.to + 1) % 12;
        let failure = learn(simulated(&changed), &options).failure().map(Error::to_string);
        assert!(failure.as_ref().is_some_and(|failure| failure.contains("has changed")), "{seed}: {failure:?}");

        assert!(std::fs::read(&path).unwrap().starts_with(&kept));
        std::fs::write(&path, kept).unwrap();
        let mut steps = 0;
        let glitching = tampered(&model, |answer| {
            steps += 1;
            if steps == 100 { Ok(Some("noise".into())) } else { answer }
        });
        assert_exact(&learn(glitching, &options), &model);
    }
}

#[test]
fn cancelling_stops_before_the_next_step() {
    let mut control = Control::default();
    let cancel = control.cancel.clone();
    control.progress =
        Arc::new(move |progress| _ = cancel.fetch_or(matches!(progress, Progress::Steps(100..)), Ordering::Relaxed));
    let learned = upheld_blackbox::learn(simulated(&random_model(50, 5, 1)), &Options::default(), &control).unwrap();
    assert!(matches!(learned.evidence, Evidence::Cut(Error::Cancelled)) && learned.costs.steps < 130);
}
