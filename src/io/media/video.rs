//! Y4M, the uncompressed video that `ffmpeg -f yuv4mpegpipe` writes.

use std::io::{BufRead, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use y4m::{Colorspace, Decoder};

use crate::io::bytes::Counted;
use crate::io::error::quoted;
use crate::io::source::Source;
use crate::io::{Block, Columns, Error, Result};

pub(crate) const MAGIC: &[u8] = b"YUV4MPEG2";
const LONGEST_HEADER: u64 = 1024;

pub(crate) struct Video {
    decoder: Decoder<Box<dyn Read + Send>>,
    /// The bytes that the decoder has taken, since it reports the end of a stream and half a frame alike.
    taken: Arc<AtomicU64>,
    width: usize,
    is_grey: bool,
    full_range: bool,
    frames: u64,
    planes: [Vec<u8>; 3],
}

impl Video {
    pub fn open(mut input: impl BufRead + Send + 'static) -> Result<(Columns, Self)> {
        let mut header = Vec::new();
        input.by_ref().take(LONGEST_HEADER).read_until(b'\n', &mut header).map_err(Error::unreadable)?;
        let refuse = |problem: &str| Error::Input(format!("the video's header {} {problem}", quoted(&header)));
        let fields = || header.trim_ascii().split(|&byte| byte == b' ').skip(1);
        let number = |letter: &[u8]| {
            let text = fields().filter_map(|field| field.strip_prefix(letter)).last();
            text.and_then(|text| str::from_utf8(text).ok()?.parse::<usize>().ok()).filter(|&number| number > 0)
        };
        if !header.ends_with(b"\n") {
            return Err(refuse("does not end"));
        }
        // Checked first, because the decoder multiplies them and allocates a frame.
        let (width, height) = number(b"W").zip(number(b"H")).ok_or_else(|| refuse("has no usable width and height"))?;
        let is_grey = fields().any(|field| field.starts_with(b"Cmono"));
        let columns = Columns::of_image(width, height, if is_grey { 1 } else { 3 }, true)?;

        let taken = Arc::new(AtomicU64::new(0));
        let stream = Counted(Cursor::new(header.clone()).chain(input), Arc::clone(&taken));
        let decoder = Decoder::new(Box::new(stream) as Box<dyn Read + Send>).map_err(|error| match error {
            y4m::Error::UnknownColorspace => {
                refuse("has an unknown pixel format; give ffmpeg -pix_fmt yuv420p or gray")
            }
            _ => refuse("is not valid Y4M"),
        })?;
        let full_range = fields().any(|field| field == b"XCOLORRANGE=FULL");
        let video = Self { decoder, taken, width, is_grey, full_range, frames: 0, planes: <_>::default() };
        let time = video.time().map(|_| "time".into());
        Ok((Columns { time, ..columns }, video))
    }

    /// When the next frame shows, in nanoseconds, unless the header gives no rate.
    fn time(&self) -> Option<i64> {
        let rate = self.decoder.get_framerate();
        let nanos = (u128::from(self.frames) * rate.den as u128).saturating_mul(1_000_000_000);
        Some(nanos.checked_div(rate.num as u128).filter(|_| rate.den > 0)?.try_into().unwrap_or(i64::MAX))
    }

    /// Reads a frame into `planes`, with eight bits a sample. False at the end of the stream.
    fn decode(&mut self) -> Result<bool> {
        let (before, excess) = (self.taken.load(Ordering::Relaxed), self.decoder.get_bit_depth() - 8);
        let broken = |problem: String| Error::Input(format!("frame {} of the video {problem}", self.frames));
        let frame = match self.decoder.read_frame() {
            Ok(frame) => frame,
            Err(y4m::Error::EOF) => {
                return match self.taken.load(Ordering::Relaxed) - before {
                    0 => Ok(false),
                    bytes => Err(broken(format!("is truncated after {bytes} bytes"))),
                };
            }
            Err(y4m::Error::IoError(error)) => return Err(broken(format!("cannot be read: {error}"))),
            Err(_) => return Err(broken("does not start with FRAME: the data or the header's size is wrong".into())),
        };
        for (plane, samples) in
            self.planes.iter_mut().zip([frame.get_y_plane(), frame.get_u_plane(), frame.get_v_plane()])
        {
            plane.clear();
            if excess == 0 {
                plane.extend_from_slice(samples);
            } else {
                plane.extend(
                    samples.as_chunks().0.iter().map(|&pair| (u16::from_le_bytes(pair) >> excess).min(255) as u8),
                );
            }
        }
        Ok(true)
    }

    /// Appends the frame as red, green and blue, by the matrix of BT.601.
    fn append_colours(&self, pixels: &mut Vec<u8>) {
        use Colorspace::{C422, C422p10, C422p12, C444, C444p10, C444p12};
        let (across, down) = match self.decoder.get_colorspace() {
            C444 | C444p10 | C444p12 => (0, 0),
            C422 | C422p10 | C422p12 => (1, 0),
            _ => (1, 1),
        };
        let (black, [gain, red, green_u, green_v, blue]) =
            if self.full_range { (0, [256, 359, 88, 183, 454]) } else { (16, [298, 409, 100, 208, 516]) };
        let ([luma, us, vs], width, start) = (&self.planes, self.width, pixels.len());
        let chroma_width = width.div_ceil(1 << across);
        pixels.resize(start + 3 * luma.len(), 0);
        for (y, (line, luma)) in pixels[start..].chunks_mut(3 * width).zip(luma.chunks(width)).enumerate() {
            let [us, vs] = [us, vs].map(|plane| &plane[(y >> down) * chroma_width..][..chroma_width]);
            for (x, (pixel, &luma)) in line.as_chunks_mut().0.iter_mut().zip(luma).enumerate() {
                let [u, v] = [us, vs].map(|line| i32::from(line[x >> across]) - 128);
                let grey = gain * (i32::from(luma) - black) + 128;
                *pixel = [red * v, -green_u * u - green_v * v, blue * u]
                    .map(|tint| ((grey + tint) >> 8).clamp(0, 255) as u8);
            }
        }
    }
}

impl Source for Video {
    fn next(&mut self, block: &mut Block, wait: bool) -> Result<bool> {
        if !wait || !self.decode()? {
            return if self.frames > 0 { Ok(false) } else { Err(Error::Input("the video has no frames".into())) };
        }
        match self.is_grey {
            true => block.bytes.extend_from_slice(&self.planes[0]),
            false => self.append_colours(&mut block.bytes),
        }
        if let Some(nanos) = self.time() {
            block.times.push(nanos);
            block.stamps.push(&(nanos as f64 / 1e9).to_string());
        }
        self.frames += 1;
        Ok(true)
    }
}
