use std::io::Cursor;

use calamine::{Data, ExcelDateTime, ExcelDateTimeType};

use super::value::Format;
use super::*;

fn fixture(extension: &str) -> Cursor<Vec<u8>> {
    let path = format!("{}/../../tests/fixtures/workbooks/stock.{extension}", env!("CARGO_MANIFEST_DIR"));
    Cursor::new(std::fs::read(path).unwrap())
}

#[test]
fn each_format_gives_the_visible_rows_as_they_are_shown() {
    let stock = "Stock\nSpare parts\nRack | Part | Price | Discount | Due | Serial\n\
        north | 00042 | 1234.50 € | 15.5% | 2028-02-01 | 400638133393\n\
        north | 00043 | 2469.00 € | 7.0% | 2028-09-30 | 0.3";
    for content in [read_xlsx(fixture("xlsx")), read_xls(fixture("xls")), read_ods(fixture("ods"))] {
        let pages = content.unwrap().into_pages().map(|page| page.to_string().trim().replace("\n\n", "\n"));
        assert_eq!(Vec::from_iter(pages), [stock, "Staff\nName | Room\nZoë | 4"]);
    }
}

#[test]
fn a_value_is_shown_by_its_format_in_any_locale() {
    let time = |days, kind| Data::DateTime(ExcelDateTime::new(days, kind, false));
    for (code, value, expected) in [
        ("General", Data::Float(0.1 + 0.2), "0.3"),
        ("0%", Data::Float(0.15), "15%"),
        ("[$$-409]#,##0.00;[Red](#,##0.00)", Data::Float(1_234_567.891), "$1234567.89"),
        ("#,##0_);(#,##0)", Data::Int(-1200), "(1200)"),
        ("m/d/yy h:mm", time(47_026.5, ExcelDateTimeType::DateTime), "2028-09-30 12:00"),
        ("d-mmm", time(47_026.0, ExcelDateTimeType::DateTime), "2028-09-30 (September)"),
        ("h:mm", time(0.375, ExcelDateTimeType::DateTime), "09:00"),
        ("[h]:mm", time(1.5, ExcelDateTimeType::TimeDelta), "36:00"),
    ] {
        assert_eq!(Format::parse(code).show(&value), expected, "{code}");
    }
}

#[test]
fn a_cell_that_is_repeated_without_end_is_refused() {
    let markup = "<r><table><table-row number-rows-repeated='999999'><table-cell number-columns-repeated='9999'>\
        <p>TEXT</p></table-cell></table-row></table></r>";
    let markup = markup.replace("TEXT", &"a".repeat(1 << 20));
    let file = crate::vault::reader::package::pack(&[("content.xml", markup.as_bytes())]);
    assert_eq!(read_ods(file).unwrap_err(), DocumentError::TooMuchText);
}
