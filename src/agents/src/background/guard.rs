//! Notices a run that is getting nowhere. It warns first, and then stops. No IO happens here.

use std::collections::HashMap;
use std::time::Duration;

use base::config;
use serde_json::Value;

use super::notice::Reason;

const MOST_REPEATS: u32 = 3;
const MOST_IDLE_ACTIONS: u32 = 5;
const MOST_PARSE_FAILURES: u32 = 3;
const STEPS_WARNED_AHEAD: u32 = 2;
const TIME_WARNED_AT: f64 = 0.8;
/// These differ between calls and results that are otherwise the same.
const FLEETING: [&str; 9] = [
    "observation_id",
    "snapshot_id",
    "snapshot_age",
    "last_picture_age",
    "kept_seconds",
    "seconds",
    "age",
    "ago",
    "image_url",
];

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    Warn(&'static str),
    Stop(Reason),
}

pub struct Guard {
    budget: config::Tasks,
    steps: u32,
    has_warned_of_budget: bool,
    /// How often each call has had each result, since the screen last changed.
    seen: HashMap<String, u32>,
    idle_actions: u32,
    parse_failures: u32,
}

impl Guard {
    pub fn new(budget: config::Tasks) -> Self {
        Self {
            budget,
            steps: 0,
            has_warned_of_budget: false,
            seen: HashMap::new(),
            idle_actions: 0,
            parse_failures: 0,
        }
    }

    pub fn before_step(&mut self, worked_for: Duration) -> Verdict {
        let steps_left = self.budget.max_steps.saturating_sub(self.steps);
        self.steps += 1;
        let is_close =
            steps_left <= STEPS_WARNED_AHEAD || worked_for >= self.budget.timeout.mul_f64(TIME_WARNED_AT);
        if steps_left == 0 {
            Verdict::Stop(Reason::StepBudget)
        } else if worked_for >= self.budget.timeout {
            Verdict::Stop(Reason::TimeBudget)
        } else if is_close && !std::mem::replace(&mut self.has_warned_of_budget, true) {
            Verdict::Warn("The budget of this task is nearly used up. Finish, and say how far you got.")
        } else {
            Verdict::Fine
        }
    }

    /// For a call that could not be understood, or a reply that was empty or cut off.
    pub fn after_parse_failure(&mut self) -> Verdict {
        self.parse_failures += 1;
        let warning = "Your replies cannot be used. One more like them ends the task.";
        judge(self.parse_failures, MOST_PARSE_FAILURES, warning, Reason::ParseFailures)
    }

    pub fn after_call(&mut self, tool: &str, arguments: &Value, result: &Value) -> Verdict {
        self.parse_failures = 0;
        match result["screen_changed"].as_bool() {
            Some(true) => (self.seen, self.idle_actions) = Default::default(),
            Some(false) => self.idle_actions += 1,
            None => {}
        }
        let repeats =
            self.seen.entry(format!("{tool}{}{}", lasting(arguments), lasting(result))).or_default();
        *repeats += 1;
        let repeated = "That call has given that result before. Do something else, or the task ends.";
        let idle = "Your actions are not changing the screen. Do something else, or the task ends.";
        let by_idleness = match result["screen_changed"] == false {
            true => judge(self.idle_actions, MOST_IDLE_ACTIONS, idle, Reason::NoProgress),
            false => Verdict::Fine,
        };
        match (judge(*repeats, MOST_REPEATS, repeated, Reason::RepeatedAction), by_idleness) {
            (Verdict::Fine, verdict) | (Verdict::Warn(_), verdict @ Verdict::Stop(_)) | (verdict, _) => {
                verdict
            }
        }
    }
}

fn judge(count: u32, most: u32, warning: &'static str, reason: Reason) -> Verdict {
    match most.saturating_sub(count) {
        0 => Verdict::Stop(reason),
        1 => Verdict::Warn(warning),
        _ => Verdict::Fine,
    }
}

fn lasting(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| !FLEETING.contains(&name.as_str()));
            kept.map(|(name, field)| (name.clone(), lasting(field))).collect()
        }
        Value::Array(items) => items.iter().map(lasting).collect(),
        plain => plain.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn guard() -> Guard {
        Guard::new(config::Tasks { max_steps: 5, timeout: Duration::from_secs(100) })
    }

    /// A dot for fine, `!` for a warning, and the reason for a stop.
    fn told(verdicts: impl IntoIterator<Item = Verdict>) -> String {
        let sign = |verdict| match verdict {
            Verdict::Fine => ".",
            Verdict::Warn(_) => "!",
            Verdict::Stop(reason) => reason.name(),
        };
        verdicts.into_iter().map(sign).collect()
    }

    fn after_presses(presses: &[(&str, bool)]) -> String {
        let mut guard = guard();
        told(presses.iter().enumerate().map(|(id, (key, changed))| {
            let result = json!({"screen_changed": changed, "then": {"observation_id": id}});
            guard.after_call("press", &json!({"key": key, "observation_id": id}), &result)
        }))
    }

    #[test]
    fn repeats_and_idle_actions_are_warned_of_and_then_stopped_unless_the_screen_changes() {
        assert_eq!(after_presses(&[("a", false); 3]), ".!repeated_action");
        assert_eq!(after_presses(&["a", "b", "c", "d", "e"].map(|key| (key, false))), "...!no_progress");
        assert_eq!(after_presses(&[("a", true); 6]), "......");
        assert_eq!(after_presses(&[("a", false), ("a", false), ("b", true), ("a", false)]), ".!..");
    }

    #[test]
    fn parse_failures_count_in_a_row() {
        let mut guard = guard();
        guard.after_parse_failure();
        guard.after_call("look", &json!({}), &json!({}));
        assert_eq!(told([(); 3].map(|()| guard.after_parse_failure())), ".!parse_failures");
    }

    #[test]
    fn each_budget_is_warned_of_once() {
        let steps_at = |seconds: &[u64]| {
            let mut guard = guard();
            told(seconds.iter().map(|&time| guard.before_step(Duration::from_secs(time))))
        };
        assert_eq!(steps_at(&[0; 6]), "...!.step_budget");
        assert_eq!(steps_at(&[79, 80, 99, 100]), ".!.time_budget");
    }
}
