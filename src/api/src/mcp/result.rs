//! Turns a tool's output into a result that every client takes. Claude Desktop refuses one of over 1 MiB.

use base::evidence::{ModelImage, ToolOutput};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use picture::{EncodedImage, ImageFormat, Picture};
use protocol::Rect;
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::Value;

/// The rest of the MiB is for the JSON-RPC message around the result.
const MAX_RESULT_BYTES: usize = 1_040_000;
const MAX_TEXT_BYTES: usize = MAX_RESULT_BYTES / 2;
/// This covers the sentence on a picture's scale, and the JSON of its two blocks.
const PICTURE_OVERHEAD_BYTES: usize = 400;
/// A JPEG's size falls a little more slowly than its area does.
const SHRINK_MARGIN: f64 = 0.93;

/// Returns the memory that [`to_result`] may take: a picture, its decoder's copy and a smaller one.
pub fn memory_bytes(output: &ToolOutput) -> usize {
    let bytes: usize = output.images.iter().map(|it| it.image.bytes.len()).sum();
    let may_shrink = bytes > MAX_TEXT_BYTES / 2;
    let sizes = output.images.iter().filter(|_| may_shrink).filter_map(|it| it.image.dimensions());
    sizes.map(|(width, height)| 11 * width as usize * height as usize).max().unwrap_or(0)
}

/// This blocks while pictures are made smaller.
pub fn to_result(ToolOutput { json, mut images, has_failed, .. }: ToolOutput) -> CallToolResult {
    let text = fit_text(json);
    let labels: usize = images.iter().map(|it| escaped_bytes(&it.label) + PICTURE_OVERHEAD_BYTES).sum();
    let room_in_base64 = MAX_RESULT_BYTES.saturating_sub(escaped_bytes(&text) + labels);
    fit_pictures(&mut images, room_in_base64 / 4 * 3);
    let pictures = images.into_iter().flat_map(|it| {
        let block =
            ContentBlock::image(BASE64_STANDARD.encode(&it.image.bytes), it.image.format.media_type());
        [ContentBlock::text(label_with_scale(&it)), block]
    });
    let content = std::iter::once(ContentBlock::text(text)).chain(pictures).collect();
    if has_failed { CallToolResult::error(content) } else { CallToolResult::success(content) }
}

fn label_with_scale(ModelImage { label, image, area, .. }: &ModelImage) -> String {
    let Some((across, down)) = image.dimensions() else { return label.clone() };
    let Some(Rect { x, y, width, height }) = *area else {
        return format!("{label}. The picture is {across}x{down}.");
    };
    let scale = f64::from(across) / f64::from(width);
    format!(
        "{label}. The picture is {across}x{down}, and shows {width}x{height}+{x}+{y} of the screen at scale {scale:.3}. \
         For the screen's pixels, divide by the scale and add {x}, {y}."
    )
}

/// Gives each picture an equal share, and what a small one leaves of it to the larger ones. So crops stay as they are.
fn fit_pictures(images: &mut [ModelImage], mut room: usize) {
    let mut by_size = Vec::from_iter(images.iter_mut().map(|it| &mut it.image));
    by_size.sort_by_key(|image| image.bytes.len());
    for (left, image) in (1..=by_size.len()).rev().zip(by_size) {
        shrink(image, room / left);
        room = room.saturating_sub(image.bytes.len());
    }
}

fn shrink(image: &mut EncodedImage, max_bytes: usize) {
    let Some(picture) = (image.bytes.len() > max_bytes).then(|| Picture::decode(image)).flatten() else {
        return;
    };
    if image.format == ImageFormat::Png {
        *image = picture.encode(ImageFormat::Jpeg);
    }
    let mut size = picture.size();
    let mut scale = 1.0;
    while image.bytes.len() > max_bytes && size.area() > 1 {
        scale *= (max_bytes as f64 / image.bytes.len() as f64).sqrt() * SHRINK_MARGIN;
        size = picture.size().scaled(scale);
        *image = picture.resized(picture.size().to_rect(), size).encode(ImageFormat::Jpeg);
    }
}

/// Halves the longest list or string until the text fits, so that it stays JSON.
fn fit_text(mut json: Value) -> String {
    loop {
        let text = json.to_string();
        if escaped_bytes(&text) <= MAX_TEXT_BYTES {
            return text;
        }
        halve_longest(&mut json);
        json["truncated"] = true.into();
    }
}

fn halve_longest(value: &mut Value) {
    match value {
        Value::String(text) => text.truncate(text.floor_char_boundary(text.len() / 2)),
        Value::Array(items) if items.len() > 1 => items.truncate(items.len() / 2),
        Value::Array(items) => items.iter_mut().for_each(halve_longest),
        Value::Object(fields) => fields
            .values_mut()
            .max_by_key(|field| field.to_string().len())
            .into_iter()
            .for_each(halve_longest),
        _ => {}
    }
}

/// Returns the most that a text takes as a JSON string. Some clients measure it with all but ASCII escaped.
fn escaped_bytes(text: &str) -> usize {
    let bytes = |character: char| match character {
        '"' | '\\' => 2,
        ' '..='~' => 1,
        _ => 6 * character.len_utf16(),
    };
    text.chars().map(bytes).sum()
}

#[cfg(test)]
mod tests {
    use base::evidence::{LazyOcr, ModelImageKind, Provenance};
    use protocol::Size;
    use serde_json::json;

    use super::*;

    /// Noise is the worst case for both formats.
    fn noise(area: Rect, format: ImageFormat) -> ModelImage {
        let bytes = (0..4 * area.size().area()).map(|at| (at.wrapping_mul(at + 77_777) >> 7) as u8);
        let image = Picture::from_rgbx(area.size(), bytes.collect()).unwrap().encode(format);
        let (kind, ocr) = (ModelImageKind::Frame, LazyOcr::ready(None));
        ModelImage { label: "Screen".into(), kind, image, area: Some(area), ocr }
    }

    #[test]
    fn large_pictures_and_a_long_text_are_cut_to_fit_and_a_crop_is_left_alone() {
        let crop = noise(Rect { x: 30, y: 40, width: 120, height: 60 }, ImageFormat::Png);
        let frame = noise(Size { width: 800, height: 600 }.to_rect(), ImageFormat::Jpeg);
        let json = json!({"state": "done", "lines": vec!["Größe \"überschritten\""; 30_000]});
        let images = vec![frame.clone(), crop.clone(), frame];
        let result = json!(to_result(ToolOutput { images, ..ToolOutput::new(json, Provenance::TRUSTED) }));
        let bytes = result.to_string().len();
        assert!((600_000..1 << 20).contains(&bytes), "{bytes}");

        let text = |at: usize| result["content"][at]["text"].as_str().unwrap();
        let kept: Value = serde_json::from_str(text(0)).unwrap();
        assert_eq!((&kept["state"], &kept["truncated"]), (&json!("done"), &json!(true)));
        assert_eq!(result["content"][4]["data"], BASE64_STANDARD.encode(crop.image.bytes));
        assert!(
            text(3).contains("is 120x60, and shows 120x60+30+40 of the screen at scale 1.000"),
            "{}",
            text(3)
        );

        let bytes = BASE64_STANDARD.decode(result["content"][2]["data"].as_str().unwrap()).unwrap().into();
        let (width, height) = EncodedImage { format: ImageFormat::Jpeg, bytes }.dimensions().unwrap();
        let scale = f64::from(width) / 800.0;
        let said = format!("is {width}x{height}, and shows 800x600+0+0 of the screen at scale {scale:.3}");
        assert!(width < 800 && text(1).contains(&said), "{}", text(1));
    }
}
