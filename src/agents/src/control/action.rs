//! Keyboard and pointer actions, and how their targets are resolved to screen regions.

use devices::hid::{Hid, InputError, Key, KeySequence};
use protocol::{Rect, Size};
use screen::eyes::{Observation, ScreenView};
use screen::matcher::{MatcherError, TextMatcher};

use super::{ControlError, Repeat};
use crate::hazard::{may_go_unseen, split_unseen};

const MAX_LISTED_MATCHES: usize = 8;
/// The margin around a target point that counts as part of the control under it.
const TARGET_MARGIN: Size = Size { width: 24, height: 16 };

/// An input to send. `Display` redacts secret text, and there is no `Debug` form, which would leak it.
pub enum InputAction {
    Type {
        text: String,
        is_secret: bool,
    },
    Press(Vec<String>),
    Point {
        gesture: Gesture,
        at: Target,
    },
    /// Moves a menu's selection to the item of this name.
    Select(String),
    PressUntil {
        key: String,
        repeat: Repeat,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Gesture<To = Target> {
    Move,
    Click {
        button: Button,
        times: u8,
    },
    Drag {
        button: Button,
        end: To,
    },
    /// Scrolls by this many notches. Positive is down.
    Scroll(i16),
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
    utoipa::ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Button {
    #[default]
    Left,
    Right,
    Middle,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    /// A position in screen pixels.
    Point(f64, f64),
    Text(String),
    /// The text if it is in exactly one place, since OCR places it better than a model does. Otherwise the point.
    TextOrPoint(String, f64, f64),
}

#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error("the screen had no signal")]
    NoSignal,
    #[error("{0} is not on the screen, which is {1}")]
    OffScreen(Target, Size),
    #[error("{0} was not read on the screen; give x and y")]
    NotFound(Target),
    #[error("{0} is in several places, {1:?}; give x and y")]
    Ambiguous(Target, Vec<[u32; 2]>),
    #[error(transparent)]
    Text(#[from] MatcherError),
}

/// An action that has been validated and is ready to send.
pub enum InputPlan {
    Keys(KeySequence),
    Pointer(PointerPath),
    Select(TextMatcher),
    Repeat(KeySequence, Repeat),
}

/// Keys that can be sent with no look at the screen between them.
pub struct KeyPart {
    pub keys: Vec<Key>,
    pub sequence: KeySequence,
}

pub struct PointerPath {
    pub gesture: Gesture<Rect>,
    pub at: Rect,
    pub screen: Size,
}

impl PointerPath {
    pub fn presses_button(&self) -> bool {
        matches!(self.gesture, Gesture::Click { .. } | Gesture::Drag { .. })
    }

    pub fn targets(&self) -> impl Iterator<Item = Rect> {
        let end = if let Gesture::Drag { end, .. } = self.gesture { Some(end) } else { None };
        [self.at].into_iter().chain(end).map(|target| target.expanded(TARGET_MARGIN, self.screen))
    }
}

impl InputAction {
    pub(super) fn is_one_key(&self) -> bool {
        matches!(self.chords(), [key] if !key.contains('+'))
    }

    fn chords(&self) -> &[String] {
        match self {
            Self::Press(chords) => chords,
            Self::PressUntil { key, .. } => std::slice::from_ref(key),
            Self::Type { .. } | Self::Point { .. } | Self::Select(_) => &[],
        }
    }

    /// Returns the keys that the action names, split wherever a dialog may open.
    pub(super) fn key_parts(&self, hid: &Hid) -> Result<Vec<KeyPart>, InputError> {
        let characters =
            if let Self::Type { text, .. } = self { Vec::from_iter(text.chars()) } else { Vec::new() };
        let typed = characters.iter().map(|&it| Ok(Key::from(it)));
        let keys: Vec<_> =
            typed.chain(self.chords().iter().map(|it| hid.meaning(it))).collect::<Result<_, _>>()?;
        let mut end = 0;
        let part = |keys: &[Key]| {
            end += keys.len();
            let range = end - keys.len()..end;
            let sequence = match self {
                Self::Type { .. } => hid.encode_text(&String::from_iter(&characters[range]))?,
                _ => hid.encode_chords(&self.chords()[range])?,
            };
            Ok(KeyPart { keys: keys.into(), sequence })
        };
        split_unseen(&keys).into_iter().map(part).collect()
    }

    pub(super) fn plan(&self, observation: &Observation, hid: &Hid) -> Result<InputPlan, ControlError> {
        Ok(match self {
            Self::Type { text, .. } => InputPlan::Keys(hid.encode_text(text)?),
            Self::Press(chords) => InputPlan::Keys(hid.encode_chords(chords)?),
            Self::Point { gesture, at } => {
                let view = observation.view.as_ref().ok_or(TargetError::NoSignal)?;
                InputPlan::Pointer(gesture.resolve(at, view)?)
            }
            Self::Select(_) if observation.view.is_none() => return Err(TargetError::NoSignal.into()),
            Self::Select(name) => InputPlan::Select(TextMatcher::literal(name)?),
            Self::PressUntil { key, .. } if !may_go_unseen(hid.meaning(key)?) => {
                return Err(ControlError::MustNotRepeat);
            }
            Self::PressUntil { repeat, .. } => {
                TextMatcher::literal(&repeat.until)?;
                InputPlan::Repeat(hid.encode_chords(self.chords())?, repeat.clone())
            }
        })
    }
}

impl Gesture {
    pub(super) fn resolve(&self, at: &Target, view: &ScreenView) -> Result<PointerPath, TargetError> {
        let gesture = match *self {
            Self::Move => Gesture::Move,
            Self::Click { button, times } => Gesture::Click { button, times },
            Self::Drag { button, ref end } => Gesture::Drag { button, end: end.resolve(view)? },
            Self::Scroll(notches) => Gesture::Scroll(notches),
        };
        Ok(PointerPath { gesture, at: at.resolve(view)?, screen: view.size() })
    }
}

impl Target {
    fn resolve(&self, view: &ScreenView) -> Result<Rect, TargetError> {
        let size = view.size();
        match self {
            // Unlike other numeric arguments, coordinates are not clamped: that would click something else.
            &Self::Point(x, y)
                if (0.0..f64::from(size.width)).contains(&x)
                    && (0.0..f64::from(size.height)).contains(&y) =>
            {
                Ok(Rect { x: x as u32, y: y as u32, width: 1, height: 1 })
            }
            Self::Point(..) => Err(TargetError::OffScreen(self.clone(), size)),
            &Self::TextOrPoint(ref text, x, y) => {
                Self::Text(text.clone()).resolve(view).or_else(|_| Self::Point(x, y).resolve(view))
            }
            Self::Text(text) => match &TextMatcher::literal(text)?.targets(&view.page)[..] {
                [only] => Ok(*only),
                [] => Err(TargetError::NotFound(self.clone())),
                several => {
                    let places = several.iter().take(MAX_LISTED_MATCHES).map(|it| it.centre());
                    Err(TargetError::Ambiguous(self.clone(), places.collect()))
                }
            },
        }
    }
}
