//! Reads the text of the focused control through UI Automation.

use anyhow::Context;
use protocol::companion::MAX_TEXT_CHARS;
use windows::Win32::UI::Accessibility::{
    CUIAutomation, IUIAutomation, IUIAutomationElement, IUIAutomationTextPattern, IUIAutomationValuePattern,
    UIA_TextPatternId, UIA_ValuePatternId,
};
use windows::Win32::UI::WindowsAndMessaging::GetForegroundWindow;
use windows::core::Result;

use super::{create, handle};
use crate::device::{ReadError, Reader};
use crate::state::Window;

const MAX_RANGES: i32 = 200;

pub struct Focus(IUIAutomation);

impl Reader for Focus {
    const NAME: &'static str = "focused text";
    type Reading = Option<String>;

    fn open() -> anyhow::Result<Self> {
        create(&CUIAutomation).map(Self).context("UI Automation is not available")
    }

    /// Any failure means no text, so that a control that will not say whether it is a password is not read.
    fn read(&mut self, window: &Window) -> std::result::Result<Option<String>, ReadError> {
        // SAFETY: calls on live interfaces, with no pointers of ours.
        let readable = unsafe {
            self.0.GetFocusedElement().ok().filter(|element| {
                GetForegroundWindow() == handle(window.id)
                    && element.CurrentIsPassword().is_ok_and(|it| !it.as_bool())
            })
        };
        Ok(readable.and_then(|element| visible_text(&element).or_else(|_| value(&element)).ok()))
    }
}

fn visible_text(element: &IUIAutomationElement) -> Result<String> {
    let mut text = String::new();
    // SAFETY: calls on live interfaces, with no pointers of ours.
    unsafe {
        let ranges =
            element.GetCurrentPatternAs::<IUIAutomationTextPattern>(UIA_TextPatternId)?.GetVisibleRanges()?;
        for index in 0..ranges.Length()?.min(MAX_RANGES) {
            let remaining = MAX_TEXT_CHARS.saturating_sub(text.chars().count());
            if remaining == 0 {
                break;
            }
            text += &String::from_utf16_lossy(&ranges.GetElement(index)?.GetText(remaining as i32)?);
        }
    }
    Ok(text)
}

fn value(element: &IUIAutomationElement) -> Result<String> {
    // SAFETY: calls on live interfaces, with no pointers of ours.
    let value = unsafe {
        element.GetCurrentPatternAs::<IUIAutomationValuePattern>(UIA_ValuePatternId)?.CurrentValue()?
    };
    Ok(String::from_utf16_lossy(&value))
}
