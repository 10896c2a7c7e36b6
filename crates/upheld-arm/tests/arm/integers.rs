use upheld_arm::integer::*;

use crate::assert_refused;

fn half_degrees(radians: f64) -> f64 {
    radians.to_degrees() * 2.0
}

#[test]
fn the_sine_table_has_its_known_sum_and_any_angle_is_in_range() {
    assert_eq!((0..=180).map(sin).sum::<i32>(), 117_850);
    assert_eq!(
        (sin(-60), cos(120), cos(i32::MAX), sin(i32::MIN)),
        (-512, 512, cos(i32::MAX % 720), sin(i32::MIN % 720))
    );
}

#[test]
fn the_inverses_are_within_a_step_of_the_real_functions() {
    for value in -1000..=1000 {
        let real = f64::from(value) / 1024.0;
        assert!((f64::from(asin(value)) - half_degrees(real.asin())).abs() < 1.3, "{value}");
        assert!((f64::from(acos(value)) - half_degrees(real.acos())).abs() < 1.3, "{value}");
    }
    let coordinates = [i32::MIN, -500, -7, 0, 3, 90, i32::MAX];
    for (y, x) in coordinates.into_iter().flat_map(|y| coordinates.map(|x| (y, x))) {
        let real = half_degrees(f64::from(y).atan2(x.into()));
        assert!((f64::from(atan2(y, x)) - real).abs() < 1.1, "{y} {x}");
    }
}

#[test]
fn inverse_kinematics_undoes_forward_kinematics() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let (base, links) = ([70, -20], [300, 250, 150]);
        let angles = [random.i32(-360..360), random.i32(40..300), random.i32(-200..200)];
        let tip = forward_kinematics(base, &links, &angles).unwrap()[3];
        let solved = inverse_kinematics(base, links, tip, angles.iter().sum()).unwrap();
        assert!(distance(tip, forward_kinematics(base, &links, &solved).unwrap()[3]).unwrap() <= 8, "{angles:?}");
    }
}

#[test]
fn overflow_is_an_error() {
    assert_refused(forward_kinematics([i32::MAX - 1, 0], &[2], &[0]), "overflows");
    assert_refused(distance([i32::MIN, 0], [i32::MAX, 0]), "overflows");
    assert_refused(inverse_kinematics([0, 0], [30, 25, 15], [0, 40], i32::MIN), "overflows");
    assert_eq!(distance([0, 0], [30, 41]).unwrap(), 50);
}

#[test]
fn segments_meet_exactly_when_they_share_a_point() {
    let diagonal = [[0, 0], [4, 4]];
    assert!(
        [[[0, 4], [4, 0]], [[2, 2], [5, 0]], [[4, 4], [6, 6]], [[1, 1], [1, 1]]]
            .iter()
            .all(|&s| segments_meet(diagonal, s))
    );
    assert!(
        ![[[5, 5], [6, 6]], [[0, 1], [4, 5]], [[3, 2], [5, 0]], [[1, 2], [1, 2]]]
            .iter()
            .any(|&s| segments_meet(diagonal, s))
    );
    assert!(segments_meet([[i32::MIN; 2], [i32::MAX; 2]], [[i32::MIN, i32::MAX], [i32::MAX, i32::MIN]]));
    assert!(segment_meets_polygon(diagonal, &[[-9, -9], [20, -9], [0, 20]]), "a link inside an obstacle collides");
}
