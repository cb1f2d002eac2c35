//! Divides a recording into chunks along a fixed grid. The grid is the same for every question, so that
//! questions about overlapping intervals share their chunks.

use base::config;
use protocol::Millis;

use crate::recording::{Interval, Intervals};

/// A shorter remainder at the end of a recording is added to the chunk before it.
const MIN_LAST_CHUNK: Millis = Millis(500);

#[derive(Debug, Clone, Copy)]
pub struct ChunkGrid {
    cell: Millis,
    min_chunk: Millis,
    /// The end of the recording.
    end: Millis,
}

impl ChunkGrid {
    pub fn new(config: &config::AnalysisConfig, end: Millis) -> Self {
        Self { cell: config.chunk.into(), min_chunk: config.min_chunk.into(), end }
    }

    /// Moves each edge out to a nearby grid line, since the sliver between them would cost the next question
    /// a call of its own.
    pub fn widen(&self, asked: Interval) -> Interval {
        let before = self.cell_at(asked.start).start;
        let after = self.cell_at(asked.end - Millis(1)).end;
        Interval {
            start: if asked.start - before < self.min_chunk { before } else { asked.start },
            end: if after - asked.end < self.min_chunk { after } else { asked.end },
        }
    }

    /// Splits the intervals at every grid line.
    pub fn chunks(&self, times: &Intervals) -> Vec<Interval> {
        let mut chunks = Vec::new();
        for mut rest in times.iter() {
            while let Some(chunk) = rest.intersection(self.cell_at(rest.start)) {
                chunks.push(chunk);
                rest.start = chunk.end;
            }
        }
        chunks
    }

    fn cell_at(&self, time: Millis) -> Interval {
        let last = (self.end - MIN_LAST_CHUNK).max(Millis::ZERO).0 / self.cell.0;
        let number = (time.0 / self.cell.0).min(last);
        let start = Millis(number * self.cell.0);
        Interval { start, end: if number == last { self.end } else { start + self.cell } }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::recording::interval::tests::{ms, seeded};

    fn grid(end: i64) -> ChunkGrid {
        ChunkGrid::new(&config::AnalysisConfig::default(), Millis(end))
    }

    #[test]
    fn slivers_are_taken_in_and_a_narrow_question_stays_narrow() {
        assert_eq!(grid(200_000).widen(ms(2000, 119_000)), ms(0, 120_000));
        assert_eq!(grid(200_000).widen(ms(21_000, 23_000)), ms(21_000, 23_000));
        assert_eq!(grid(120_033).chunks(&ms(0, 120_033).into()), [ms(0, 60_000), ms(60_000, 120_033)]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_series_of_questions_covers_each_and_analyses_no_time_twice(
            end in 1..400_000_i64,
            questions in prop::collection::vec((0.0..1.0_f64, 1..200_000_i64), 1..8),
        ) {
            let grid = grid(end);
            let mut done = Vec::<Interval>::new();
            for (position, length) in questions {
                let start = (position * end as f64) as i64;
                let asked = ms(start, end.min(start + length));
                for chunk in grid.chunks(&Intervals::from(grid.widen(asked)).without(done.clone())) {
                    assert!(!done.iter().any(|earlier| earlier.overlaps(chunk)));
                    assert!(chunk.end.0 <= end && chunk.length() < Millis(60_000) + MIN_LAST_CHUNK, "{chunk:?}");
                    let crosses_a_line = chunk.start.0 / 60_000 != (chunk.end.0 - 1) / 60_000;
                    assert!(!crosses_a_line || Millis(end) - chunk.end < MIN_LAST_CHUNK, "{chunk:?}");
                    done.push(chunk);
                }
                assert!(Intervals::from(asked).without(done.clone()).is_empty());
            }
        }
    }
}
