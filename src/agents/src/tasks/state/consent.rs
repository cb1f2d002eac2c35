//! The user's consent for a task to use the keyboard and pointer, or to take files. No model can give it.

use protocol::{RequestId, TaskId};

use super::{Authority, TaskTable};
use crate::tasks::task::{Consent, ConsentQuestion, Permission, TaskPhase};
use crate::tasks::{PlainReply, TaskError};

impl TaskTable {
    pub fn ask(&mut self, id: TaskId, permission: Permission, text: String) {
        self.task_mut(id).into_iter().for_each(|task| task.is_allowed_once = false);
        self.set_question(id, Some(ConsentQuestion { permission, text, answered_by: None }));
    }

    pub fn stop_asking(&mut self, id: TaskId) {
        if self.asking() == Some(id) {
            self.set_question(id, None);
        }
    }

    pub fn asking(&self) -> Option<TaskId> {
        self.running().filter(|task| task.question().is_some()).map(|task| task.id)
    }

    /// Takes a yes that names no question, and so counts only if the open question has been delivered.
    pub fn allow_if_asked(&mut self) -> Option<TaskId> {
        self.running().filter(|task| task.notify.is_none())?;
        self.allow()
    }

    pub fn allow(&mut self) -> Option<TaskId> {
        let (id, permission) =
            self.running().and_then(|task| Some((task.id, task.question()?.permission)))?;
        self.set_question(id, None);
        let task = self.task_mut(id).ok()?;
        match permission {
            Permission::Control => task.consent = Consent::Given,
            Permission::Once => task.is_allowed_once = true,
        }
        Some(id)
    }

    pub fn withdraw_consent(&mut self, id: TaskId) {
        self.task_mut(id).into_iter().for_each(|task| task.consent = Consent::Withdrawn);
    }

    pub fn withdraw_all_consent(&mut self) {
        let begun = self.tasks.values_mut().filter(|task| task.phase != TaskPhase::Queued);
        begun.for_each(|task| task.consent = Consent::Withdrawn);
    }

    /// Answers whatever the task waits for, unless that is another question than `asked`.
    pub fn respond_to(
        &mut self,
        id: TaskId,
        asked: Option<&str>,
        words: &str,
        authority: Authority,
    ) -> Result<(), TaskError> {
        let pending = self.get(id).and_then(|task| task.view().pending_action);
        if pending.zip(asked).is_some_and(|(pending, asked)| pending.message != asked) {
            Err(TaskError::OtherQuestion)
        } else if self.asking() == Some(id) && authority == Authority::User {
            self.answer(id, words)
        } else {
            self.respond(id, words.into(), authority)
        }
    }

    /// Answers the question with the user's own words. A no cancels the task.
    pub fn answer(&mut self, id: TaskId, words: &str) -> Result<(), TaskError> {
        match PlainReply::parse(words).ok_or(TaskError::NeitherYesNorNo)? {
            PlainReply::Yes => self.allow().map(drop).ok_or(TaskError::NotWaiting),
            PlainReply::No | PlainReply::Stop => self.cancel(id),
        }
    }

    /// Marks `request` as the answer to a question that has been delivered and has no answer yet.
    pub fn note_request(&mut self, request: &RequestId) {
        for task in self.tasks.values_mut().filter(|task| task.notify.is_none()) {
            if let TaskPhase::Running { asking: Some(question), .. } = &mut task.phase {
                question.answered_by.get_or_insert_with(|| request.clone());
            }
        }
    }

    /// Takes the final text of a request, which may arrive later than the request itself.
    pub fn on_user_reply(&mut self, request: &RequestId, words: &str) {
        let Some((id, question)) = self.running().and_then(|task| Some((task.id, task.question()?.clone())))
        else {
            return;
        };
        if question.answered_by.as_ref() == Some(request) && self.answer(id, words).is_err() {
            // A later yes might be to something else, so the question is asked again.
            self.ask(id, question.permission, question.text);
        }
    }

    fn set_question(&mut self, id: TaskId, asking: Option<ConsentQuestion>) {
        // After a pending steer, the question would be about a goal that no longer holds.
        if let Some(&TaskPhase::Running { applied, .. }) = self.get(id).map(|task| &task.phase)
            && self.interruption().is_none()
        {
            self.enter(id, TaskPhase::Running { applied, asking });
        }
    }
}
