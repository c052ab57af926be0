//! Summaries of every window of an image. They are merged as a tree, in which nothing cancels as it
//! would in a running sum.

use super::*;

/// What is known of a group of pixels, at each place of `[N, H, W, C]` images.
pub trait Summary: Clone {
    /// Each pass merges up to this many neighbours.
    const RADIX: usize;

    fn shape(&self) -> &[Dim];
    fn cut(&self, axis: usize, start: usize, len: Dim) -> Self;
    fn merged(plan: &mut Plan, parts: &[Self]) -> Self;
}

/// The summary of each window that lies wholly inside the image.
pub fn of_windows<S: Summary>(plan: &mut Plan, pixels: &S, [height, width]: [usize; 2]) -> S {
    let columns = along(plan, pixels, 1, height, 1);
    along(plan, &columns, 2, width, 1)
}

/// Merges `count` terms that lie `stride` apart along `axis`.
fn along<S: Summary>(plan: &mut Plan, terms: &S, axis: usize, count: usize, stride: usize) -> S {
    let len = terms.shape()[axis] - (count - 1) * stride;
    let (mut parts, mut done) = (Vec::new(), 0);
    if count > S::RADIX {
        let groups = along(plan, terms, axis, S::RADIX, stride);
        parts.push(
            along(plan, &groups, axis, count / S::RADIX, stride * S::RADIX).cut(axis, 0, len),
        );
        done = count - count % S::RADIX;
    }
    parts.extend((done..count).map(|at| terms.cut(axis, at * stride, len)));
    if let [only] = &parts[..] {
        return only.clone();
    }
    S::merged(plan, &parts)
}
