//! The sans-IO detector of a run that makes no progress. It warns first, and then stops the run.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use base::config::TasksConfig;
use serde_json::Value;

use super::prompts::InterruptReason;

const MAX_REPEATS: u32 = 3;
const MAX_IDLE_ACTIONS: u32 = 5;
const MAX_PARSE_FAILURES: u32 = 3;
const WARN_AT_STEPS_LEFT: u32 = 2;
const WARN_AT_TIME_FRACTION: f64 = 0.8;
/// These fields differ between calls and results that are otherwise the same.
const VOLATILE_FIELDS: [&str; 10] = [
    "observation_id",
    "snapshot_id",
    "snapshot_age",
    "last_picture_age",
    "kept_seconds",
    "shortened",
    "seconds",
    "age",
    "ago",
    "image_url",
];

#[derive(Debug, PartialEq, Eq)]
pub enum GuardAction {
    Continue,
    Warn(&'static str),
    Stop(InterruptReason),
}

pub struct LoopGuard {
    budget: TasksConfig,
    steps: u32,
    has_warned_of_budget: bool,
    /// This counts each pair of a call and its result since the screen last changed.
    repeats: HashMap<String, u32>,
    idle_actions: u32,
    parse_failures: u32,
}

impl LoopGuard {
    pub fn new(budget: TasksConfig) -> Self {
        Self {
            budget,
            steps: 0,
            has_warned_of_budget: false,
            repeats: HashMap::new(),
            idle_actions: 0,
            parse_failures: 0,
        }
    }

    pub fn before_step(&mut self, worked_for: Duration) -> GuardAction {
        let steps_left = self.budget.max_steps.saturating_sub(self.steps);
        self.steps += 1;
        let is_close = steps_left <= WARN_AT_STEPS_LEFT
            || worked_for >= self.budget.timeout.mul_f64(WARN_AT_TIME_FRACTION);
        if steps_left == 0 {
            GuardAction::Stop(InterruptReason::StepBudget)
        } else if worked_for >= self.budget.timeout {
            GuardAction::Stop(InterruptReason::TimeBudget)
        } else if is_close && !std::mem::replace(&mut self.has_warned_of_budget, true) {
            GuardAction::Warn("The budget of this task is nearly used up. Finish, and say how far you got.")
        } else {
            GuardAction::Continue
        }
    }

    /// Counts a call that could not be understood, or a reply that was empty or cut off.
    pub fn after_parse_failure(&mut self) -> GuardAction {
        self.parse_failures += 1;
        let warning = "Your replies cannot be used. One more like them ends the task.";
        check_limit(self.parse_failures, MAX_PARSE_FAILURES, warning, InterruptReason::ParseFailures)
    }

    pub fn after_call(
        &mut self,
        tool: &str,
        arguments: &Value,
        result: &Value,
        screen_changed: Option<bool>,
    ) -> GuardAction {
        self.parse_failures = 0;
        match screen_changed {
            Some(true) => {
                self.repeats.clear();
                self.idle_actions = 0;
            }
            Some(false) => self.idle_actions += 1,
            None => {}
        }
        let key = format!("{tool}{}{}", without_volatile_fields(arguments), without_volatile_fields(result));
        let repeats = self.repeats.entry(key).or_default();
        *repeats += 1;
        let repeated = "That call has given that result before. Do something else, or the task ends.";
        let idle = "Your actions are not changing the screen. Do something else, or the task ends.";
        let by_idleness = match screen_changed {
            Some(false) => {
                check_limit(self.idle_actions, MAX_IDLE_ACTIONS, idle, InterruptReason::NoProgress)
            }
            _ => GuardAction::Continue,
        };
        match (check_limit(*repeats, MAX_REPEATS, repeated, InterruptReason::RepeatedAction), by_idleness) {
            (GuardAction::Continue, action)
            | (GuardAction::Warn(_), action @ GuardAction::Stop(_))
            | (action, _) => action,
        }
    }
}

fn check_limit(count: u32, limit: u32, warning: &'static str, reason: InterruptReason) -> GuardAction {
    match limit.saturating_sub(count) {
        0 => GuardAction::Stop(reason),
        1 => GuardAction::Warn(warning),
        _ => GuardAction::Continue,
    }
}

fn without_volatile_fields(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| !VOLATILE_FIELDS.contains(&name.as_str()));
            // The order in which a model writes its arguments makes no other call.
            let sorted =
                BTreeMap::from_iter(kept.map(|(name, field)| (name, without_volatile_fields(field))));
            sorted.into_iter().collect()
        }
        Value::Array(items) => items.iter().map(without_volatile_fields).collect(),
        plain => plain.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn guard() -> LoopGuard {
        LoopGuard::new(TasksConfig { max_steps: 5, timeout: Duration::from_secs(100) })
    }

    /// Writes a dot for `Continue`, `!` for a warning, and the reason for a stop.
    fn trace(actions: impl IntoIterator<Item = GuardAction>) -> String {
        let sign = |action| match action {
            GuardAction::Continue => ".",
            GuardAction::Warn(_) => "!",
            GuardAction::Stop(reason) => reason.name(),
        };
        actions.into_iter().map(sign).collect()
    }

    fn after_presses(presses: &[(&str, bool)]) -> String {
        let mut guard = guard();
        trace(presses.iter().enumerate().map(|(id, (key, changed))| {
            let result = json!({"screen_changed": changed, "then": {"observation_id": id}});
            guard.after_call("press", &json!({"key": key, "observation_id": id}), &result, Some(*changed))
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
        guard.after_call("look", &json!({}), &json!({}), None);
        assert_eq!(trace([(); 3].map(|()| guard.after_parse_failure())), ".!parse_failures");
    }

    #[test]
    fn each_budget_is_warned_of_once() {
        let steps_at = |seconds: &[u64]| {
            let mut guard = guard();
            trace(seconds.iter().map(|&time| guard.before_step(Duration::from_secs(time))))
        };
        assert_eq!(steps_at(&[0; 6]), "...!.step_budget");
        assert_eq!(steps_at(&[79, 80, 99, 100]), ".!.time_budget");
    }
}
