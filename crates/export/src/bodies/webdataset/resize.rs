//! `--resize`: makes an upright JPEG of an image, with no side over a bound.

use std::io::Cursor;
use std::panic::catch_unwind;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::metadata::Orientation;
use image::{
    DynamicImage, ExtendedColorType, ImageDecoder, ImageError, ImageFormat, ImageReader, Rgb,
    RgbImage,
};
use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

pub const DAMAGED: &str = "with a damaged image";
const TOO_LARGE: &str = "with an image of over 64 million pixels";
const MAX_PIXELS: u64 = 64_000_000;
const QUALITY: u8 = 95;

/// The error is what follows a number of URLs that were left out.
pub fn to_jpeg(bytes: Vec<u8>, most: u32) -> Result<Vec<u8>, &'static str> {
    let size = honeybee_media::dimensions(&bytes);
    if size.is_some_and(|size| u64::from(size.width) * u64::from(size.height) > MAX_PIXELS) {
        return Err(TOO_LARGE);
    }
    match catch_unwind(|| convert(&bytes, most)) {
        Ok(Ok(converted)) => Ok(converted.unwrap_or(bytes)),
        Ok(Err(ImageError::Limits(_))) => Err(TOO_LARGE),
        Ok(Err(ImageError::Unsupported(_))) => {
            Err("with an image in a format that cannot be resized")
        }
        Ok(Err(_)) | Err(_) => Err(DAMAGED),
    }
}

/// `None` if the image will do as it is.
fn convert(bytes: &[u8], most: u32) -> Result<Option<Vec<u8>>, ImageError> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let is_jpeg = reader.format() == Some(ImageFormat::Jpeg);
    let mut decoder = reader.into_decoder()?;
    // An icon's header need not agree with the image inside it.
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let is_plain =
        matches!(decoder.original_color_type(), ExtendedColorType::Rgb8 | ExtendedColorType::L8);
    let image = on_white(DynamicImage::from_decoder(decoder)?);
    let fits = image.width().max(image.height()) <= most;
    if fits && is_jpeg && is_plain && orientation == Orientation::NoTransforms {
        return Ok(None);
    }
    let mut image = DynamicImage::from(if fits { image } else { shrink(&image, most) });
    image.apply_orientation(orientation);
    let mut jpeg = Vec::new();
    let mut encoder = Encoder::new(&mut jpeg, QUALITY);
    encoder.set_sampling_factor(SamplingFactor::R_4_2_0);
    let encoded = encoder.encode(
        image.as_bytes(),
        image.width() as u16,
        image.height() as u16,
        ColorType::Rgb,
    );
    encoded.map_err(std::io::Error::other)?;
    Ok(Some(jpeg))
}

fn on_white(image: DynamicImage) -> RgbImage {
    if !image.has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image[(x, y)].0.map(u32::from);
        Rgb([red, green, blue].map(|value| ((value * alpha + 255 * (255 - alpha)) / 255) as u8))
    })
}

fn shrink(image: &RgbImage, most: u32) -> RgbImage {
    const FITS: &str = "an image's buffer is as large as its sides say";
    let scale = f64::from(most) / f64::from(image.width().max(image.height()));
    let [width, height] = [image.width(), image.height()]
        .map(|side| ((f64::from(side) * scale).round() as u32).max(1));
    let mut small = RgbImage::new(width, height);
    let from =
        TypedImageRef::<U8x3>::from_buffer(image.width(), image.height(), image).expect(FITS);
    let mut to = TypedImage::<U8x3>::from_buffer(width, height, &mut small).expect(FITS);
    // Where each pixel covers several, their mean is as good as a wider filter, at half the work.
    let filter = if scale <= 0.5 { FilterType::Box } else { FilterType::Bilinear };
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter));
    Resizer::new().resize_typed(&from, &mut to, &options).expect("nothing is cropped");
    small
}
