//! The index and selection together, on the benchmark's scenes. No encoder or OCR is involved.

#[path = "../../../benches/scenes/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the benchmark uses more of it")]
mod scenes;

use scenes::{HEIGHT, Scene, WIDTH};

use super::{Moment, Run, choose};
use crate::picture::{Luma, Rect, Size};
use crate::replay::index::{Change, Indexer};

const BUDGET: usize = 8;

fn moments<F: AsRef<[u8]>>(size: Size, frames: impl Iterator<Item = F>) -> Vec<Moment> {
    let (width, height) = (size.width as usize, size.height as usize);
    let mut indexer = Indexer::new(width, height);
    let index =
        |frame: F| indexer.index(&Luma { samples: frame.as_ref(), width, height, stride: width, step: 1 });
    let changes: Vec<Vec<Change>> = frames.map(index).collect();
    let opening = changes[0].iter().map(|change| change.look).collect();
    choose(&[Run { size, opening, changes: changes.iter().map(Vec::as_slice).collect() }], BUDGET)
}

fn scene_moments(scene: &Scene) -> Vec<Moment> {
    moments(
        Size { width: WIDTH as u32, height: HEIGHT as u32 },
        scene.frames().map(|frame| frame.planes.into_iter().next().unwrap()),
    )
}

#[test]
#[ignore]
fn survey() {
    let seeds: Vec<u64> = std::env::var("SEEDS").unwrap().split(',').map(|s| s.parse().unwrap()).collect();
    let only = std::env::var("ONLY").unwrap_or_default();
    for name in Scene::names().filter(|name| name.contains(&only)) {
        for &seed in &seeds {
            let scene = Scene::new(name, seed).unwrap();
            let found = scene_moments(&scene);
            let mut line = String::new();
            let mut missed = false;
            for m in scene.messages() {
                let r = Rect {
                    x: m.rect.x as u32,
                    y: m.rect.y as u32,
                    width: m.rect.width as u32,
                    height: m.rect.height as u32,
                };
                let rank = found.iter().position(|it| {
                    (m.first_frame..m.first_frame + m.frames).contains(&(it.clearest as usize))
                        && it.written
                        && r.share_within(
                            it.region
                                .grown(Size { width: 72, height: 20 }, Size { width: 1920, height: 1080 }),
                        ) > 0.2
                });
                match rank {
                    Some(k) => {
                        line += &format!(
                            " #{k}({:.2},{:.0}%,x{:.1})",
                            found[k].score,
                            100.0
                                * r.share_within(found[k].region.grown(
                                    Size { width: 72, height: 20 },
                                    Size { width: 1920, height: 1080 }
                                )),
                            found[k].region.size().area() as f32 / r.size().area() as f32
                        )
                    }
                    None => {
                        missed = true;
                        line += &format!(" MISS({}+{} ramp{} {:?})", m.first_frame, m.frames, m.ramp, r)
                    }
                }
            }
            println!("{name}/{seed} n={}{line}", found.len());
            if missed || !only.is_empty() || (scene.messages().is_empty() && !found.is_empty()) {
                for it in &found {
                    println!(
                        "      {:?} @{} {:.3} w={} {},{} {}",
                        it.frames,
                        it.clearest,
                        it.score,
                        it.written,
                        it.region.x,
                        it.region.y,
                        it.region.size()
                    );
                }
            }
        }
    }
}
