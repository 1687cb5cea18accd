//! Targets as PNG files, for looking at.

use std::borrow::Cow;

use mersey_job::{Difference, Picture, TargetFormat};

pub fn png(picture: &Picture) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, picture.width, picture.height);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&rgba8(picture))?;
    writer.finish()?;
    Ok(file)
}

/// The picture in dim grey, with each pixel that differs in red. `None` if none does.
pub fn differences(
    picture: &Picture,
    differences: impl Iterator<Item = Difference>,
) -> Option<Picture> {
    let mut wrong = differences.filter_map(|it| it.pixel).peekable();
    wrong.peek()?;
    let dim = |&[red, green, blue, _]: &[u8; 4]| {
        let grey = red / 8 + green / 8 + blue / 8;
        [grey, grey, grey, 255]
    };
    let mut pixels = Vec::from_iter(rgba8(picture).as_chunks().0.iter().map(dim));
    wrong.for_each(|[x, y]| pixels[y * picture.width as usize + x] = [255, 0, 0, 255]);
    Some(Picture {
        format: TargetFormat::Rgba8,
        bytes: pixels.into_flattened(),
        ..*picture
    })
}

/// Floats from 0 to 1 and integers from 0 to 255 span a byte. Others saturate.
fn rgba8(picture: &Picture) -> Cow<'_, [u8]> {
    let words = picture
        .bytes
        .as_chunks()
        .0
        .iter()
        .map(|&word| u32::from_le_bytes(word));
    match picture.format {
        TargetFormat::Rgba8 => Cow::Borrowed(&picture.bytes),
        TargetFormat::Rgba32f => words
            .map(|bits| (f32::from_bits(bits) * 255.0).round() as u8)
            .collect(),
        TargetFormat::Rgba32i => words
            .map(|value| (value as i32).clamp(0, 255) as u8)
            .collect(),
        TargetFormat::Rgba32ui => words
            .map(|value| u8::try_from(value).unwrap_or(u8::MAX))
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::outputs::little_endian;

    #[test]
    fn wide_components_saturate() {
        let pixel = |format, words: [u32; 4]| {
            let bytes = little_endian(&words);
            rgba8(&Picture {
                format,
                width: 1,
                height: 1,
                bytes,
            })
            .into_owned()
        };
        let floats = [-1.0, 0.5, 2.0, f32::NAN].map(f32::to_bits);
        assert_eq!(pixel(TargetFormat::Rgba32f, floats), [0, 128, 255, 0]);
        assert_eq!(
            pixel(TargetFormat::Rgba32ui, [0, 7, 256, u32::MAX]),
            [0, 7, 255, 255]
        );
    }
}
