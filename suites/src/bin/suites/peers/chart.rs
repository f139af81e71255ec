//! A dot for each peer and question, at its time as a multiple of ours.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::{Peer, Timing};

/// Okabe and Ito's, which most colour-blind readers tell apart.
const COLOURS: [RGBColor; 3] =
    [RGBColor(0, 114, 178), RGBColor(230, 159, 0), RGBColor(0, 158, 115)];
const INK: RGBColor = RGBColor(31, 41, 55);
const FAINT: RGBColor = RGBColor(229, 231, 235);
const WIDTH: i32 = 760;
const LEFT: i32 = 110;
const TOP: i32 = 70;
const ROW: i32 = 22;

pub(super) fn svg(ours: &[Timing], peers: &[Peer]) -> Result<String> {
    let doublings = |peer: &Peer, at: usize| (peer.answers[at].seconds / ours[at].seconds).log2();
    let all = peers.iter().flat_map(|peer| (0..ours.len()).map(move |at| doublings(peer, at)));
    let (low, high) = all.fold((-1.0_f64, 1.0_f64), |(low, high), x| (low.min(x), high.max(x)));
    let (low, high) = (low.floor(), high.ceil());
    let x = |doublings: f64| {
        LEFT + ((doublings - low) / (high - low) * f64::from(WIDTH - LEFT - 30)) as i32
    };
    let y = |at: usize| TOP + ROW * at as i32 + ROW / 2;
    let bottom = TOP + ROW * ours.len() as i32;
    let font = |side| ("sans-serif", 16).into_font().color(&INK).pos(Pos::new(side, VPos::Center));

    let mut text = String::new();
    let canvas =
        SVGBackend::with_string(&mut text, (WIDTH as u32, bottom as u32 + 34)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let title =
        "Each peer's time as a multiple of Shardframe's. Right of 1x, Shardframe is faster.";
    canvas.draw_text(title, &font(HPos::Left), (LEFT, 18))?;
    for tick in low as i32..=high as i32 {
        let (x, colour) = (x(tick.into()), if tick == 0 { INK } else { FAINT });
        canvas.draw(&PathElement::new([(x, TOP), (x, bottom)], colour))?;
        canvas.draw_text(
            &format!("{}x", 2_f64.powi(tick)),
            &font(HPos::Center),
            (x, bottom + 14),
        )?;
    }
    for (at, timing) in ours.iter().enumerate() {
        canvas.draw(&PathElement::new([(LEFT, y(at)), (x(high), y(at))], FAINT))?;
        canvas.draw_text(timing.question, &font(HPos::Right), (LEFT - 12, y(at)))?;
    }
    for ((peer, colour), place) in peers.iter().zip(COLOURS).zip(0..) {
        let legend = (LEFT + 5 + place * 180, 46);
        let name = format!("{} {}", peer.name, peer.version);
        canvas.draw_text(&name, &font(HPos::Left), (legend.0 + 12, legend.1))?;
        // A little apart, so that equal times do not hide each other.
        let dots = (0..ours.len()).map(|at| (x(doublings(peer, at)), y(at) + 3 * (place - 1)));
        for dot in dots.chain([legend]) {
            canvas.draw(&Circle::new(dot, 5, colour.filled()))?;
        }
    }
    canvas.present()?;
    drop(canvas);
    Ok(text)
}
