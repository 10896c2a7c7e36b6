use std::process::Command;

use serde_json::Value;
use upheld_features::{Argument, FUNCTIONS, Matrix, Output, Parameter, cell_list};

fn call(name: &str, arguments: &[Argument<'_>]) -> Output {
    let mut out = Output::default();
    (FUNCTIONS.iter().find(|function| function.name == name).unwrap().call)(arguments, &mut out);
    out
}

fn array(items: &[f64]) -> Argument<'_> {
    Argument::Array(Matrix::array(items))
}

fn matrix(real: &[f64], width: usize) -> Argument<'_> {
    Argument::Array(Matrix { real, imaginary: &[], width: Some(width) })
}

fn of(name: &str, argument: Argument<'_>) -> f64 {
    call(name, &[argument]).real[0]
}

fn decode(value: &Value) -> Output {
    let part = |key| value[key].as_array().into_iter().flatten().map(|item| item.as_str().unwrap().parse().unwrap());
    let width = value["width"].as_u64().map(|width| width as usize);
    Output { real: part("real").collect(), imaginary: part("imaginary").collect(), width }
}

#[test]
#[ignore = "needs numpy"]
fn features_equal_numpys() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/features/numpy_cases.py");
    let printed = Command::new("python3").arg(script).env("OPENBLAS_NUM_THREADS", "1").output().unwrap();
    assert!(printed.status.success(), "{}", String::from_utf8_lossy(&printed.stderr));
    let cases: Vec<Value> = serde_json::Deserializer::from_slice(&printed.stdout).into_iter().flatten().collect();
    assert!(cases.len() > 2000);
    let mut wrong = Vec::new();
    for (number, case) in cases.iter().enumerate() {
        let (name, given) = (case["name"].as_str().unwrap(), case["arguments"].as_array().unwrap());
        let arrays: Vec<Output> = given.iter().map(decode).collect();
        let arguments = given.iter().zip(&arrays).map(|(value, Output { real, imaginary, width })| match value {
            Value::String(text) => Argument::Text(text),
            Value::Number(number) => Argument::Number(number.as_f64().unwrap()),
            _ => Argument::Array(Matrix { real, imaginary, width: *width }),
        });
        let (found, expected) = (call(name, &arguments.collect::<Vec<_>>()), decode(&case["expected"]));
        let scale = case["scale"].as_f64().unwrap();
        let close = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() < 1e-9 * b.abs().max(scale);
        let imaginary = |of: &Output, index: usize| of.imaginary.get(index).copied().unwrap_or(0.0);
        let same = |a: usize, b: usize| {
            close(found.real[a], expected.real[b]) && close(imaginary(&found, a), imaginary(&expected, b))
        };
        // NumPy leaves complex eigenvalues in no order.
        let matched = |b| if name == "eigenvalues" { (0..found.real.len()).any(|a| same(a, b)) } else { same(b, b) };
        if (found.real.len(), found.width) != (expected.real.len(), expected.width)
            || !(0..found.real.len()).all(matched)
        {
            wrong.push(format!(
                "case {number}, {name} of width {:?}: {:?}, not {:?}",
                arrays[0].width,
                found.real.first(),
                expected.real.first()
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_line_of_ten_robots_gives_the_papers_table_2() {
    let line = |gap: f64| {
        let along: Vec<f64> = (0..10).map(|robot| f64::from(robot) * gap).collect();
        call("distances", &[array(&along), array(&[0.0; 10])]).real
    };
    let apart = line(0.697);
    let figures = [("rank", 10.0), ("trace", 0.0), ("norm", 28.31), ("mean", 2.30), ("median", 2.09), ("max", 6.27)];
    for (name, expected) in figures.into_iter().chain([("is_distance_matrix", 1.0), ("is_psd", 0.0)]) {
        assert!((of(name, matrix(&apart, 10)) - expected).abs() < 0.005, "{name}");
    }
    assert!((of("det", matrix(&line(0.69), 10)) + 56.36).abs() < 0.005);
}

#[test]
fn reductions_skip_nan_keep_infinities_and_give_nan_for_nothing() {
    let scan = [f64::NAN, 2.0, f64::INFINITY, 1.0];
    assert_eq!(
        ["min", "max", "median", "count", "len"].map(|name| of(name, array(&scan))),
        [1.0, f64::INFINITY, 2.0, 3.0, 4.0]
    );
    for name in ["min", "max", "sum", "mean", "std", "rms", "norm", "median", "mode", "spread"] {
        assert!(of(name, array(&[])).is_nan() && of(name, array(&[f64::NAN])).is_nan(), "{name}");
    }
}

#[test]
fn a_huge_variance_does_not_hide_a_bad_covariance() {
    let with = |covariance| of("is_psd", matrix(&[1e12, 0.0, 0.0, 0.0, 1e-6, covariance, 0.0, covariance, 1e-6], 3));
    assert_eq!([with(1e-6), with(1.001e-6)], [1.0, 0.0]);
    assert_eq!(
        [[0.0; 4], [-1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 1.0, 1.0]].map(|items| of("is_psd", matrix(&items, 2))),
        [1.0, 0.0, 0.0]
    );
}

#[test]
fn euler_angles_are_recovered_from_their_quaternion() {
    let turn = nalgebra::UnitQuaternion::from_euler_angles(0.3, -0.7, 2.5);
    let items = [turn.w, turn.i, turn.j, turn.k].map(|part: f64| part * -3.0);
    for (name, angle) in
        [("roll", 0.3), ("pitch", -0.7), ("yaw", 2.5), ("tilt", (0.3_f64.cos() * 0.7_f64.cos()).acos())]
    {
        assert!((of(name, array(&items)) - angle).abs() < 1e-12, "{name}");
        assert!(of(name, array(&[0.0; 4])).is_nan());
    }
}

#[test]
fn a_concave_polygon_holds_its_boundary_and_not_its_notch() {
    let corners = [0.0, 0.0, 4.0, 0.0, 4.0, 4.0, 2.0, 2.0, 0.0, 4.0];
    let at = |name, x, y| call(name, &[Argument::Number(x), Argument::Number(y), matrix(&corners, 2)]).real[0];
    let points = [(1.0, 2.0), (4.0, 1.0), (2.0, 2.0), (2.0, 3.0), (-1.0, 2.0), (-1.0, 0.0)];
    assert_eq!(points.map(|(x, y)| at("in_polygon", x, y)), [1.0, 1.0, 1.0, 0.0, 0.0, 0.0]);
    assert_eq!([at("distance_to_polygon", 2.0, 0.5), at("distance_to_polygon", 7.0, -4.0)], [0.5, 5.0]);
}

#[test]
fn a_list_of_cells_selects_the_cells_it_was_written_from() {
    let items: Vec<f64> = (0..20).map(f64::from).collect();
    let indices = [0, 1, 4, 5, 6, 19];
    assert_eq!(cell_list(&indices, Some(5)), "0-1,0-1 0,4 3,4");
    for width in [None, Some(5)] {
        let mut found = call("cells", &[matrix(&items, 5), Argument::Text(&cell_list(&indices, width))]).real;
        found.sort_by(f64::total_cmp);
        assert_eq!(found, indices.map(|index| index as f64));
    }
    let outside = call("cells", &[matrix(&items, 5), Argument::Text("0 0,5")]).real;
    assert!(of("all", array(&outside)).is_nan() && of("is_square", array(&outside)).is_nan());
}

#[test]
fn no_shape_or_value_makes_a_function_panic() {
    let odd = [0.0, -1.0, 2.0, 1e308, f64::NAN, f64::INFINITY, 5e-324];
    for function in FUNCTIONS {
        for (length, width) in
            [(0, None), (0, Some(0)), (1, None), (4, Some(0)), (4, Some(2)), (5, Some(2)), (9, Some(3))]
        {
            for (value, complex) in odd.into_iter().flat_map(|value| [(value, false), (value, true)]) {
                let real: Vec<f64> =
                    (0..length).map(|index| if index % 2 == 0 { value } else { -value * f64::from(index) }).collect();
                let argument = |parameter: &Parameter| match parameter {
                    Parameter::Array => {
                        Argument::Array(Matrix { real: &real, imaginary: if complex { &real } else { &[] }, width })
                    }
                    Parameter::Number => Argument::Number(value),
                    Parameter::Text => Argument::Text("max"),
                };
                let out = call(function.name, &function.parameters.iter().map(argument).collect::<Vec<_>>());
                assert!(out.imaginary.is_empty() || out.imaginary.len() == out.real.len(), "{}", function.name);
            }
        }
    }
}
