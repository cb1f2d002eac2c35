//! Writes a cell's value as Excel shows it, apart from what depends on the computer's locale.

use calamine::{Data, ExcelDateTime};
use ssfmt::{FormatOptions, NumberFormat};

/// Excel keeps no more digits than this, so that 0.1 + 0.2 is 0.3.
const SIGNIFICANT_DIGITS: usize = 15;

/// A cell's number format. The default is "General".
#[derive(Default)]
pub struct Format {
    code: Option<NumberFormat>,
    has_month_name: bool,
}

impl Format {
    pub fn parse(code: &str) -> Self {
        // The sign between thousands differs by country, and would split the number for the search.
        let ungrouped = code.replace("#,#", "##");
        let is_general = matches!(code.to_ascii_lowercase().as_str(), "general" | "@" | "");
        let parsed = NumberFormat::parse(&ungrouped).ok().filter(|_| !is_general);
        Self { code: parsed, has_month_name: code.to_ascii_lowercase().contains("mmm") }
    }

    pub fn show(&self, value: &Data) -> String {
        match value {
            Data::Int(number) => self.number(*number as f64),
            Data::Float(number) => self.number(*number),
            Data::DateTime(time) => self.time(time),
            Data::Bool(is_true) => is_true.to_string().to_uppercase(),
            other => other.to_string(),
        }
    }

    fn number(&self, number: f64) -> String {
        let shown =
            self.code.as_ref().and_then(|code| code.try_format(number, &FormatOptions::default()).ok());
        shown.unwrap_or_else(|| {
            format!("{number:.*e}", SIGNIFICANT_DIGITS - 1).parse().unwrap_or(number).to_string()
        })
    }

    /// A date is in ISO's order, since 01/02/2028 could be either of two days.
    fn time(&self, time: &ExcelDateTime) -> String {
        const SECONDS_PER_DAY: f64 = 86_400.0;
        let clock = |seconds: u64| match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
            (hours, minutes, 0) => format!("{hours:02}:{minutes:02}"),
            (hours, minutes, seconds) => format!("{hours:02}:{minutes:02}:{seconds:02}"),
        };
        let seconds = |days: f64| (days.abs() * SECONDS_PER_DAY).round() as u64;
        let days = time.as_f64();
        if time.is_duration() || days < 1.0 {
            return format!("{}{}", if days < 0.0 { "-" } else { "" }, clock(seconds(days)));
        }
        let (year, month, day, ..) = time.to_ymd_hms_milli();
        let mut text = format!("{year}-{month:02}-{day:02}");
        if let seconds @ 1.. = seconds(days.fract()) {
            text += &format!(" {}", clock(seconds));
        }
        let date = i16::try_from(year)
            .ok()
            .and_then(|year| jiff::civil::Date::new(year, month as i8, day as i8).ok());
        if let Some(date) = date.filter(|_| self.has_month_name) {
            text += &date.strftime(" (%B)").to_string();
        }
        text
    }
}
