//! What is in a run: topics, counts, rates, clocks and damage.

use upheld_signal::{FieldQuery, Query, Stream, StreamQuery, Time, Timebase, Topic, Values};

use crate::clock::{CLOCK_TOPIC, DAY, own_stamp};
use crate::episode::RowScope;
use crate::sink::{Scope, Sink, Stage};
use crate::survey::Survey;
use crate::{Ending, Recording, Result, Tally};

#[derive(Clone, Debug, PartialEq)]
pub struct Inspection {
    /// Such as `MCAP`.
    pub format: String,
    pub timebase: Timebase,
    pub topics: Vec<TopicInspection>,
    /// A simulation's first and last `/clock`.
    pub simulated: Option<(Time, Time)>,
    /// Its warnings name every undecoded topic, and whatever is odd about the clocks.
    pub ending: Ending,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopicInspection {
    pub topic: Topic,
    /// On the log clock.
    pub log: Tally,
    /// On the header clock, if the topic has one.
    pub header: Option<Tally>,
    /// The length of each array of varying length in an early message, by dotted path.
    pub lengths: Vec<(String, usize)>,
}

impl Recording {
    /// Reads the whole run, and reports the share that is done as it goes.
    pub fn inspect(&self, progress: impl FnMut(f64)) -> Result<Inspection> {
        let catalogue = self.catalogue();
        let stamps = catalogue.topics.iter().filter_map(|topic| {
            let fields = vec![FieldQuery::Path(own_stamp(&topic.name, topic.layout.as_ref().ok()?)?)];
            Some(StreamQuery { topic: topic.name.clone(), selector: Vec::new(), fields })
        });
        let query = Query { streams: stamps.collect(), ..Query::default() };
        // A table whose episodes cannot be listed fails below, unless it is a single run.
        let episodes = self.split_episodes().unwrap_or_default();
        let rows = if episodes.len() > 1 { RowScope::AllRuns } else { self.rows.clone() };
        let (mut headers, mut limit) = (Headers { tallies: Vec::new(), progress }, None);
        let mut survey = loop {
            headers.tallies = vec![Tally::default(); query.streams.len()];
            let survey = Sink::scan(&*self.format, &query, Scope { rows: rows.clone(), limit }, false, &mut headers)?;
            limit = survey.find_reset(|_| false).filter(|_| episodes.len() <= 1 && !self.ignores_resets);
            if limit.is_none() {
                break survey;
            }
        };
        if let (Some(column), [(first, _), _, ..]) = (self.format.get_run_column(), &episodes[..]) {
            // Each run has its own time, so no step back between them is sorted.
            survey.topics.iter_mut().for_each(|(_, tally)| tally.step_backs = 0);
            survey.warnings.push(format!(
                "the table holds {} runs, one for each value of `{column}`, which are shown together: \
                 append `#{first}` to its path for the first",
                episodes.len()
            ));
        }
        let header = |name: &str| {
            query.streams.iter().position(|stream| stream.topic == name).map(|stream| headers.tallies[stream])
        };
        let topics = survey.topics.iter().enumerate().map(|(number, (name, log))| {
            let unlisted = || Topic { name: name.clone(), ..catalogue.topics[0].clone() };
            let topic = catalogue.topics.get(number).cloned().unwrap_or_else(unlisted);
            TopicInspection { topic, log: *log, header: header(name), lengths: self.format.first_lengths(number) }
        });
        let topics: Vec<_> = topics.collect();
        let simulated = header(CLOCK_TOPIC).filter(|clock| clock.messages > 0).map(|clock| (clock.first, clock.last));
        let span = survey.span();
        let mut ending = Ending::new(survey, span);
        ending.warnings.extend(topics.iter().flat_map(|topic| topic.oddities(span, catalogue.timebase)));
        ending.warnings.extend(other_clock(&topics));
        Ok(Inspection {
            format: self.format.name().to_owned(),
            timebase: catalogue.timebase,
            topics,
            simulated,
            ending,
        })
    }
}

impl TopicInspection {
    fn oddities(&self, span: Option<(Time, Time)>, timebase: Timebase) -> Vec<String> {
        let (name, log) = (&self.topic.name, self.log);
        let mut found = Vec::new();
        found.extend(self.topic.layout.as_ref().err().map(|why| format!("{name} is not decoded: {why}")));
        found.extend(log.step_back_warning(name, "log time"));
        found.extend(self.header.and_then(|header| header.step_back_warning(name, "header stamp")));
        if let Some((_, end)) = span
            && log.messages > 0
            && log.last > end
        {
            found.push(format!(
                "{name} has a sample {} after the run's end",
                timebase.duration(log.last.saturating_sub(end))
            ));
        }
        found
    }
}

/// Names the topics whose header stamps are over a day from their log times.
fn other_clock(topics: &[TopicInspection]) -> Option<String> {
    let far = |topic: &&TopicInspection| {
        topic.header.is_some_and(|header| header.last != 0 && header.last.abs_diff(topic.log.last) > DAY as u64)
    };
    let names: Vec<_> = topics.iter().filter(far).map(|topic| topic.topic.name.as_str()).collect();
    let advice = "rules use log time unless the spec says `clock header`";
    (!names.is_empty()).then(|| format!("{} are stamped on another clock than the log: {advice}", names.join(", ")))
}

struct Headers<P> {
    tallies: Vec<Tally>,
    progress: P,
}

impl<P: FnMut(f64)> Stage for Headers<P> {
    fn block(&mut self, streams: Vec<Stream>, _: &Survey) -> Result<()> {
        for (tally, stream) in self.tallies.iter_mut().zip(&streams) {
            if let Values::Int(stamps) = &stream.columns[0].values {
                stamps.iter().for_each(|&stamp| tally.count(stamp));
            }
        }
        Ok(())
    }

    fn progress(&mut self, share: f64) -> Result<()> {
        (self.progress)(share);
        Ok(())
    }
}
