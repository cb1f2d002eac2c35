use proptest::prelude::*;

use super::*;

/// A menu with a title and a ticking clock, which shows `height` items at a time.
#[derive(Debug)]
struct Menu {
    /// Whether each item can be selected.
    is_enabled: Vec<bool>,
    cursor: usize,
    top: usize,
    height: usize,
    wraps: bool,
    is_horizontal: bool,
}

impl Menu {
    fn press(&mut self, arrow: Arrow) {
        let count = self.is_enabled.len();
        let (after, before) = (self.cursor + 1..count, 0..self.cursor);
        let order: Vec<_> = match (arrow, self.is_horizontal) {
            (Arrow::Down, false) | (Arrow::Right, true) => {
                after.chain(before.filter(|_| self.wraps)).collect()
            }
            (Arrow::Up, false) | (Arrow::Left, true) => {
                before.rev().chain(after.rev().filter(|_| self.wraps)).collect()
            }
            (Arrow::Left | Arrow::Right, false) => panic!("{arrow:?} would change a tab or a value"),
            (Arrow::Up | Arrow::Down, true) => Vec::new(),
        };
        self.cursor = order.into_iter().find(|&at| self.is_enabled[at]).unwrap_or(self.cursor);
    }

    fn show(&mut self, second: usize) -> OcrPage {
        self.top = self.top.clamp((self.cursor + 1).saturating_sub(self.height), self.cursor);
        let label = |at| if at == self.cursor { format!("{{Row {at}}}") } else { format!("Row {at}  ") };
        let labels = Vec::from_iter((self.top..self.is_enabled.len()).take(self.height).map(label));
        let items = labels.join(if self.is_horizontal { "    " } else { "\n" });
        OcrPage::typeset(&format!("Setup    10:41:{:02}\n\n{items}", second % 60))
    }
}

fn navigator(name: &str) -> Navigator {
    Navigator::new(TextMatcher::literal(name).unwrap())
}

/// Shows the screens in turn, and returns the step that follows each.
fn steps(name: &str, screens: &[&str]) -> Vec<Step> {
    let mut navigator = navigator(name);
    screens.iter().map(|screen| navigator.step(&OcrPage::typeset(screen))).collect()
}

proptest! {
    #![proptest_config(crate::tests::seeded(200))]

    #[test]
    fn an_item_is_reached_if_it_can_be_and_the_search_ends_if_not(
        mut is_enabled in prop::collection::vec(prop::bool::weighted(0.8), 1..14),
        (cursor, target, height, lost_press) in (0..14usize, 0..15usize, 1..8usize, 0..30usize),
        (wraps, is_horizontal) in any::<(bool, bool)>(),
    ) {
        let count = is_enabled.len();
        let (cursor, target) = (cursor % count, target % (count + 1));
        is_enabled[cursor] = true;
        let is_reachable = is_enabled.get(target) == Some(&true);
        let height = if is_horizontal { count } else { height };
        let mut menu = Menu { is_enabled, cursor, top: 0, height, wraps, is_horizontal };
        let mut navigator = navigator(&format!("row {target}"));
        let mut presses = 0;
        let outcome = loop {
            match navigator.step(&menu.show(presses)) {
                Step::Press(arrow) if presses != lost_press => menu.press(arrow),
                Step::Press(_) => {}
                Step::Done(outcome) => break outcome,
            }
            presses += 1;
            prop_assert!(presses <= 2 * count + 5, "{menu:?}");
        };
        match outcome {
            Ok(_) => prop_assert_eq!(menu.cursor, target),
            Err(MenuError::NotSelectable) => prop_assert!(!is_reachable && target < count),
            Err(error) => prop_assert!(!is_reachable && error == MenuError::NotFound, "{error}"),
        }
    }
}

#[test]
fn the_first_step_follows_from_where_the_name_is() {
    use Arrow::*;
    let setup = "\
Main     {Devices}     Save and exit

Boot Manager
{Device Manager}                        Device Manager
Boot Maintenance Manager
Language             <English>
Choose a language to use here.

                     <Ok>";
    let ambiguous = MenuError::Ambiguous(vec!["Boot Manager".into(), "Boot Maintenance Manager".into()]);
    for (name, step) in [
        ("Boot Manager", Step::Press(Up)),
        ("Maintenance", Step::Press(Down)),
        ("Language", Step::Press(Down)),
        ("Not shown yet", Step::Press(Down)),
        ("exit", Step::Press(Right)),
        ("Ok", Step::Press(Right)),
        ("Boot", Step::Done(Err(ambiguous))),
    ] {
        assert_eq!(steps(name, &[setup]), [step], "{name}");
    }
    assert_eq!(steps("Yes", &["Go on?\n<Yes>     {<No>}"]), [Step::Press(Left)]);
    for (name, screen) in [("device manager", setup), ("Language", "Language     {<English>}")] {
        assert!(matches!(steps(name, &[screen])[..], [Step::Done(Ok(_))]), "{name}");
    }
}

#[test]
fn a_list_goes_before_the_values_over_which_it_has_opened() {
    let screens =
        ["<Old disk>\n<New disk>\n\n{Old disk}\nNew disk", "<Old disk>\n<New disk>\n\nOld disk\n{New disk}"];
    assert!(matches!(steps("New disk", &screens)[..], [Step::Press(Arrow::Down), Step::Done(Ok(_))]));
}

#[test]
fn a_selection_that_cannot_be_seen_costs_two_presses_at_most() {
    let unseen = || Step::Done(Err(MenuError::NoSelection));
    assert_eq!(steps("Three", &["One\nTwo"]), [unseen()]);
    assert_eq!(
        steps("Two", &["One\nTwo"; 3]),
        [Step::Press(Arrow::Down), Step::Press(Arrow::Down), unseen()]
    );
    assert!(matches!(steps("One", &["One\nTwo", "{One}\nTwo"])[1], Step::Done(Ok(_))));
}

#[test]
fn a_selection_that_vanishes_stops_only_where_the_name_is() {
    let screens = ["{One}\nTwo\nThree", "One\nTwo\nThree"];
    assert_eq!(steps("Two", &screens)[1], Step::Done(Err(MenuError::Unconfirmed)));
    assert_eq!(steps("Three", &screens)[1], Step::Press(Arrow::Down));
}

#[test]
fn no_key_follows_a_menu_that_has_gone() {
    let steps = steps("Rescue", &["{Install}\nOptions\nRescue", "Loading the kernel"]);
    assert_eq!(steps[1], Step::Done(Err(MenuError::MenuGone)));
}

#[test]
fn an_endless_list_is_given_up() {
    let mut navigator = navigator("Last");
    let mut steps = (0..1000).map(|row| navigator.step(&OcrPage::typeset(&format!("Log\n{{Line {row}}}"))));
    assert_eq!(steps.position(|step| step == Step::Done(Err(MenuError::TooFar))), Some(MAX_PRESSES));
}
