//! Results as documents and as JSON.

use glam::DVec2;
use serde_json::{Value, json};
use upheld_report::{
    Animation, Cell, Chart, Document, Finding, Findings, Section, Series, Shape, Table, Tone, count, number,
};
use upheld_signal::Verdict;

use crate::obstacle::{Obstacle, describe};
use crate::scenario::NOT_CHECKED;
use crate::{Collision, Frame, Scenario, Simulation, Sweep, SweepRow, Task, Verification};

const MOST_FRAMES: usize = 1000;

impl Collision {
    fn describe(&self) -> String {
        format!("at {} s, {} meets {} at {}", number(self.time), self.link, self.obstacle, describe(self.at.into()))
    }
}

impl Verification {
    pub fn json(&self, scenario: &Scenario) -> Value {
        json!({
            "verdict": self.verdict,
            "states": self.states,
            "colliding": self.complete.then_some(self.colliding),
            "complete": self.complete,
            "sampled": self.sampled,
            "property": scenario.property(),
            "safety": self.safety,
            "task": self.task,
            "reason": self.reason,
            "parameters": scenario.parameters(),
            "assumptions": scenario.assumptions(self.sampled),
            "counterexample": self.counterexample.as_ref().map(|run| {
                json!({"ticks": run.script.ticks, "collision": run.collision, "obstacles": run.script.tracks})
            }),
        })
    }

    pub fn document(&self, title: &str, scenario: &Scenario) -> Document {
        let collision = self.counterexample.as_ref().and_then(|run| Some((run.collision.as_ref()?, run.script.ticks)));
        let reason = self.reason.as_deref().unwrap_or_default();
        let safety = match collision {
            Some((collision, ticks)) => Finding::new("safety", self.safety, &format!("in {}", count(ticks, "tick")))
                .detail(collision.describe()),
            None if self.safety == Verdict::Upheld => Finding::new(
                "safety",
                self.safety,
                &format!("{}: {}", if self.sampled { "at ticks" } else { "" }, scenario.property()),
            ),
            None => Finding::new("safety", self.safety, &format!(": {reason}")),
        };
        let (verdict, task) = match self.task {
            Task::CanFinish => (Verdict::Upheld, format!("the arm can {}", scenario.task())),
            Task::NeverFinishes => (Verdict::Violated, format!("the arm can never {}", scenario.task())),
            Task::Unknown if self.safety == Verdict::Upheld && self.reason.is_some() => {
                (Verdict::Inconclusive, reason.into())
            }
            Task::Unknown => {
                (Verdict::Inconclusive, format!("it is not known whether the arm can {}", scenario.task()))
            }
        };
        let findings = if scenario.must_finish {
            vec![safety, Finding::new("task", verdict, &format!(": {task}"))]
        } else {
            vec![if self.safety == Verdict::Upheld { safety.detail(task) } else { safety }]
        };
        let assumptions =
            scenario.assumptions(self.sampled).into_iter().fold(Section::new("Assumptions"), Section::text);
        let states = count(self.states, "state");
        let summary = match (self.complete, self.colliding) {
            (false, _) => format!("stopped after {states}"),
            (true, 0) => states,
            (true, colliding) => {
                format!("{states}, of which {colliding} {}collide", if self.sampled { "" } else { "might " })
            }
        };
        let document =
            Document::new(title).verdict(self.verdict).summary(format!("{}, {summary}", self.verdict.name()));
        let mut document = document.with(Section::new("").with(Findings::new(findings)));
        document.sections.extend(self.counterexample.as_ref().map(|run| run.pictures("Counterexample", scenario)));
        document.with(assumptions).with(Section::detail("Parameters").facts(scenario.parameters().clone()))
    }
}

impl Simulation {
    /// Of this one run.
    pub fn verdict(&self) -> Verdict {
        if self.collision.is_some() { Verdict::Violated } else { Verdict::Upheld }
    }

    fn least_separation(&self) -> f64 {
        self.frames.iter().map(|frame| frame.separation).fold(f64::INFINITY, f64::min)
    }

    pub fn json(&self) -> Value {
        json!({
            "verdict": self.verdict(),
            "ticks": self.script.ticks,
            "sampled": self.script.sampled,
            "collision": self.collision,
            "least_separation": self.least_separation(),
            "finished": self.finished,
            "departure": self.departure,
            "assumptions": [NOT_CHECKED],
        })
    }

    pub fn document(&self, title: &str, scenario: &Scenario) -> Document {
        let when = if self.script.sampled { "at the ticks of this run" } else { "in this run" };
        let mut finding = Finding::new("safety", self.verdict(), when);
        finding.details.extend(self.collision.as_ref().map(Collision::describe));
        finding.details.extend(self.departure.as_ref().map(|how| format!("outside the scenario's assumptions: {how}")));
        let finished = self.finished.map(|time| format!(", task finished at {} s", number(time))).unwrap_or_default();
        let (ticks, least) = (count(self.script.ticks, "tick"), number(self.least_separation()));
        Document::new(title)
            .verdict(self.verdict())
            .summary(format!("{ticks}, least separation {least}{finished}"))
            .with(Section::new("").with(Findings::new([finding])))
            .with(self.pictures("Run", scenario))
            .with(Section::new("Assumptions").text(NOT_CHECKED))
    }

    fn pictures(&self, title: &str, scenario: &Scenario) -> Section {
        let region = |obstacle: &Obstacle| {
            let floor = Some(obstacle.shape.height[0]).filter(|z| z.is_finite()).unwrap_or(0.0);
            Shape::convex(obstacle.region.corners().map(|corner| corner.extend(floor).into()), 0.0, Tone::Muted).faint()
        };
        let animation = if scenario.is_planar() { Animation::planar("") } else { Animation::spatial("") };
        let mut animation = animation.scenery(scenario.obstacles.iter().map(region));
        // The animation opens on its last frame, so it ends at the first collision.
        let shown = self.frames.split_inclusive(|frame| frame.collides).next().unwrap_or_default();
        for frame in shown.rchunks(shown.len().div_ceil(MOST_FRAMES).max(1)).rev().flat_map(<[_]>::last) {
            let caption =
                if frame.collides { "collision".into() } else { format!("separation {}", number(frame.separation)) };
            animation.frame(frame.time, caption, shapes(scenario, frame));
        }
        let separation = Series::new("separation", self.frames.iter().map(|frame| (frame.time, frame.separation)));
        let speed =
            |frame: &Frame| (frame.time, frame.velocities.iter().fold(0.0, |most: f64, rate| most.max(rate.abs())));
        let charts = [
            Chart::over_time("Separation").series(separation),
            Chart::over_time("Speed of the fastest joint").series(Series::new("speed", self.frames.iter().map(speed))),
        ];
        let marked =
            charts.map(|chart| self.collision.iter().fold(chart, |chart, hit| chart.mark("collision", hit.time)));
        marked.into_iter().fold(Section::detail(title).clock("run").with(animation), Section::with)
    }
}

fn shapes(scenario: &Scenario, frame: &Frame) -> Vec<Shape> {
    let tone = if frame.collides { Tone::Bad } else { Tone::Group(0) };
    let pose = scenario.chain.pose(&frame.joints);
    let mut shapes: Vec<_> =
        pose.capsules().map(|(_, c)| Shape::capsule(c.from.into(), c.to.into(), c.radius, tone)).collect();
    for (obstacle, seen) in scenario.obstacles.iter().zip(&frame.obstacles) {
        let (shape, centre) = (&obstacle.shape, DVec2::from(seen.position));
        let unbounded = if scenario.is_planar() { [0.0; 2] } else { [0.0, 2.0] };
        let [low, high] = if shape.height[0].is_finite() { shape.height } else { unbounded };
        // The picture rounds a shape's ends too, so they are drawn in by the radius.
        let inset = shape.radius.min((high - low) / 2.0);
        let points = [low + inset, high - inset]
            .map(|z| shape.corners.iter().map(move |&corner| (centre + corner).extend(z).into()));
        shapes.push(Shape::convex(points.into_iter().flatten(), shape.radius, Tone::Warning).label(&obstacle.name));
        let reading = |[x, y]: [f64; 2]| Shape::ball([x, y, low], scenario.cell / 2.0, Tone::Muted).faint();
        shapes.extend(seen.reading.map(reading));
    }
    shapes
}

impl Sweep {
    fn name(&self, row: &SweepRow) -> String {
        self.for_each.as_ref().zip(row.given).map_or(self.parameter.clone(), |(name, given)| format!("{name}={given}"))
    }

    fn finding(&self, row: &SweepRow) -> Finding {
        let parameter = &self.parameter;
        let headline = row.least_safe.map_or(format!(": no {parameter} that was tried is upheld"), |least| {
            format!("{}: the least safe {parameter} is {least}", if self.sampled { "at ticks" } else { "" })
        });
        let stretches = row.points.chunk_by(|a, b| (a.verdict, a.safety) == (b.verdict, b.safety)).map(|same| {
            let (first, last) = (&same[0], same[same.len() - 1].value);
            let verdict =
                if first.verdict == first.safety { first.verdict.name() } else { "safe but not known to finish" };
            if same.len() == 1 {
                format!("{verdict} at {last}")
            } else {
                format!("{verdict} from {} to {last}", first.value)
            }
        });
        let mut finding =
            Finding::new(self.name(row), row.verdict(), &headline).detail(stretches.collect::<Vec<_>>().join(", "));
        if row.least_safe != row.safe_from {
            finding.details.push(format!("not monotone: a greater {parameter} is not always upheld"));
        }
        finding
    }

    /// The assumptions at each row's least safe value. One that does not hold in all those rows names its row.
    fn list_assumptions(&self) -> Vec<String> {
        let get_assumptions = |row: &SweepRow| {
            let point = row.points.iter().find(|point| Some(point.value) == row.least_safe)?;
            Some((self.name(row), point.assumptions.clone()))
        };
        let rows: Vec<_> = self.rows.iter().filter_map(get_assumptions).collect();
        let is_common = |line: &&String| rows.iter().all(|(_, lines)| lines.contains(line));
        let common = rows.iter().take(1).flat_map(|(_, lines)| lines).filter(is_common).cloned();
        let specific = rows.iter().flat_map(|(name, lines)| {
            lines.iter().filter(|line| !is_common(line)).map(move |line| format!("{name}: {line}"))
        });
        common.chain(specific).collect()
    }

    pub fn document(&self, title: &str) -> Document {
        let (parameter, mut pictures) = (&self.parameter, Section::detail("Every point"));
        if let Some(given) = &self.for_each {
            let series = |name: &str, pick: fn(&SweepRow) -> Option<f64>| {
                Series::new(name, self.rows.iter().filter_map(|row| row.given.zip(pick(row))))
            };
            let worst =
                |row: &SweepRow| Some(row.points.iter().rfind(|point| point.safety == Verdict::Violated)?.value);
            let chart = Chart::sweep(format!("The least safe {parameter}"), given)
                .series(series("least upheld", |row| row.least_safe).tone(Tone::Good))
                .series(series("greatest that collides", worst).tone(Tone::Bad).dashed());
            pictures.push(chart);
        } else if let [row] = &self.rows[..] {
            let states = Series::new("states", row.points.iter().map(|point| (point.value, point.states as f64)));
            let chart = row.points.chunk_by(|a, b| a.verdict == b.verdict).fold(
                Chart::sweep("States searched", parameter),
                |chart, same| {
                    let tone = [Tone::Good, Tone::Warning, Tone::Bad][same[0].verdict as usize];
                    chart.shade(same[0].value, same[same.len() - 1].value, tone)
                },
            );
            pictures.push(
                row.least_safe.into_iter().fold(chart.series(states), |chart, least| chart.mark("least safe", least)),
            );
        }
        let mut table = Table::new([self.for_each.as_deref().unwrap_or(""), parameter, "verdict", "states", "reason"]);
        for (row, point) in self.rows.iter().flat_map(|row| row.points.iter().map(move |point| (row, point))) {
            let exact = |value: f64| Cell::quantity(value.to_string(), value);
            let (given, verdict) =
                (row.given.map_or("".into(), exact), Cell::from(point.verdict.name()).verdict(point.verdict));
            table.push([
                given,
                exact(point.value),
                verdict,
                exact(point.states as f64),
                point.reason.clone().unwrap_or_default().into(),
            ]);
        }
        let points = count(self.rows.iter().map(|row| row.points.len()).sum::<usize>(), "point");
        let caveat = if self.sampled { "; sampled, so motion between ticks is not covered" } else { "" };
        let mut document = Document::new(title)
            .verdict(self.verdict)
            .summary(format!("{points} verified{caveat}"))
            .with(Section::new("").with(Findings::new(self.rows.iter().map(|row| self.finding(row)))))
            .with(pictures.with(table));
        let assumptions = self.list_assumptions();
        if !assumptions.is_empty() {
            let section = Section::new(format!("Assumptions at the least safe {parameter}"));
            document.sections.push(assumptions.into_iter().fold(section, Section::text));
        }
        document
    }
}
