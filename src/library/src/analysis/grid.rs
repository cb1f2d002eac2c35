//! Where chunks begin and end. The lines are the same for every question, so that questions about
//! overlapping intervals meet the same chunks.

use base::config;

use crate::recording::{Interval, Intervals, Millis};

/// A recording that runs over a line by less than this gets no chunk for the rest.
const MIN_LAST_CHUNK: Millis = Millis(500);

#[derive(Debug, Clone, Copy)]
pub struct ChunkGrid {
    cell: Millis,
    min_chunk: Millis,
    /// The recording's.
    end: Millis,
}

impl ChunkGrid {
    pub fn new(config: &config::AnalysisConfig, end: Millis) -> Self {
        Self { cell: config.chunk.into(), min_chunk: config.min_chunk.into(), end }
    }

    /// Moves each edge out to a line that is close by, since the sliver between them would cost
    /// the next question a call of its own.
    pub fn widen(&self, asked: Interval) -> Interval {
        let (before, after) = (self.cell_at(asked.start).start, self.cell_at(asked.end - Millis(1)).end);
        Interval {
            start: if asked.start - before < self.min_chunk { before } else { asked.start },
            end: if after - asked.end < self.min_chunk { after } else { asked.end },
        }
    }

    /// Cuts at every line.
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
        fn a_series_of_questions_covers_each_and_pays_for_no_time_twice(
            end in 1..400_000_i64,
            questions in prop::collection::vec((0.0..1.0_f64, 1..200_000_i64), 1..8),
        ) {
            let (grid, mut paid) = (grid(end), Vec::<Interval>::new());
            for (place, length) in questions {
                let start = (place * end as f64) as i64;
                let asked = ms(start, end.min(start + length));
                for chunk in grid.chunks(&Intervals::from(grid.widen(asked)).without(paid.clone())) {
                    assert!(!paid.iter().any(|earlier| earlier.overlaps(chunk)));
                    assert!(chunk.end.0 <= end && chunk.length() < Millis(60_000) + MIN_LAST_CHUNK, "{chunk:?}");
                    let crosses_a_line = chunk.start.0 / 60_000 != (chunk.end.0 - 1) / 60_000;
                    assert!(!crosses_a_line || Millis(end) - chunk.end < MIN_LAST_CHUNK, "{chunk:?}");
                    paid.push(chunk);
                }
                assert!(Intervals::from(asked).without(paid.clone()).is_empty());
            }
        }
    }
}
