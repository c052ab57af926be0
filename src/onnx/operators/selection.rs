//! Operators whose outputs' sizes depend on data. Each gives them padded, and then their count.
//!
//! The importer replaces NonZero, NonMaxSuppression and Compress by two nodes each. Their own
//! declarations check the node, and run the programs that 0.1.0 saved.

use super::prelude::*;

/// The attribute that names the axis of a [`Cut`].
pub const CUT_AXIS: &str = attribute_name!(Cut.axis);

const SINCE_0_2: History = History::since("0.2.0");

onnx_operators! {
    domain Onnx;

    // This follows a node whose output is padded, and drops the padding.
    struct Cut(x: Tensor [ANY], count: OnHost [INT32]) -> [like x] {
        axis: i64 = 0,
    }
    op Cut as "cut" { import: Import::Never } = |op, _| {
        op.x.narrow(op.x.axis(op.axis), 0, op.count.to_size())
    };

    struct NonZero(x: Tensor [COMPUTING]) -> [I64], [I32] {}
    op NonZero { import: Import::CountThenList(&CountNonZero, &ListNonZero) } = |op, _| {
        let [coordinates, count] = non_zero(op.x, None);
        [coordinates.swap(0, 1), count]
    };

    struct CountNonZero(x: Tensor [COMPUTING]) -> [Bool], [I32] {}
    op CountNonZero as "countNonZero" { import: Import::Never, history: SINCE_0_2 } = |op, _| {
        let is_non_zero = op.x.cast(Bool);
        [is_non_zero, is_non_zero.reduce_all(Reduce::Sum)]
    };

    struct ListNonZero(x: Tensor [BOOL], count: OnHost [INT32]) -> [I64] {}
    op ListNonZero as "listNonZero" { import: Import::Never, history: SINCE_0_2 } = |op, _| {
        non_zero(op.x, Some(op.count.to_size()))[0].swap(0, 1)
    };

    struct NonMaxSuppression(
        boxes: Tensor [FLOAT_16_OR_32],
        scores: Tensor [like boxes],
        max_count: Option<OnHost> [INT64],
        iou_threshold: Option<OnHost> [FLOAT],
        score_threshold: Option<OnHost> [FLOAT],
    ) -> [I64], [I32] {
        center_point_box: bool [0..=1] = false,
    }
    op NonMaxSuppression {
        import: Import::CountThenList(&CountKeptBoxes, &ListKeptBoxes),
    } = NonMaxSuppression::expand;

    struct CountKeptBoxes(
        boxes: Tensor [FLOAT_16_OR_32],
        scores: Tensor [like boxes],
        max_count: Option<OnHost> [INT64],
        iou_threshold: Option<OnHost> [FLOAT],
        score_threshold: Option<OnHost> [FLOAT],
    ) -> [I32], [I32] {
        center_point_box: bool [0..=1] = false,
    }
    op CountKeptBoxes as "countKeptBoxes" {
        import: Import::Never,
        history: SINCE_0_2,
    } = CountKeptBoxes::expand;

    struct ListKeptBoxes(kept: Tensor [INT32], count: OnHost [INT32]) -> [I64] {}
    op ListKeptBoxes as "listKeptBoxes" { import: Import::Never, history: SINCE_0_2 } = |op, _| {
        selected_indices(op.kept, Some(op.count.to_size()))[0]
    };

    struct Compress(x: Tensor [ANY], condition: Tensor [BOOL]) -> [like x], [I32] {
        axis: Option<i64>,
    }
    op Compress {
        import: Import::CountThenList(&CountChosen, &ListChosen),
        history: WIDENED_IN_0_2,
    } = |op, _| {
        let (data, axis) = along_axis(op.x, op.axis);
        let [chosen, count] = chosen(op.condition, data.size(axis));
        [data.gather(chosen, axis), count]
    };

    struct CountChosen(x: Tensor [ANY], condition: Tensor [BOOL]) -> [I32], [I32] {
        axis: Option<i64>,
    }
    op CountChosen as "countChosen" { import: Import::Never, history: SINCE_0_2 } = |op, _| {
        let (data, axis) = along_axis(op.x, op.axis);
        chosen(op.condition, data.size(axis))
    };

    struct ListChosen(chosen: Tensor [INT32], count: OnHost [INT32], x: Tensor [ANY]) -> [like x] {
        axis: Option<i64>,
    }
    op ListChosen as "listChosen" { import: Import::Never, history: SINCE_0_2 } = |op, _| {
        let (data, axis) = along_axis(op.x, op.axis);
        data.gather(op.chosen.narrow(0, 0, op.count.to_size()), axis)
    };

    struct Unique(x: Tensor [NUMERIC]) -> [like x], [I64], [I64], [I64], [I32] {
        axis: Option<i64>,
        sorted: i64 = 1,
    }
    op Unique {
        import: Import::Padded(&[PaddedAxis::OfNode, PaddedAxis::First, PaddedAxis::None, PaddedAxis::First]),
    } = Unique::expand;
}

/// A row of coordinates for each element that is not zero, and their count. A scalar has one
/// coordinate, as in ONNX Runtime.
fn non_zero(values: Tensor, max_count: Option<Dim>) -> [Tensor; 2] {
    let values = if values.rank() == 0 { values.flatten() } else { values };
    values.cx().call_for_two(ops::non_zero(values).max_count(max_count))
}

impl<'a> NonMaxSuppression<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<[Tensor<'a>; 2]> {
        Ok(selected_indices(self.kept_boxes(cx)?[0], None))
    }

    /// For each batch and class, the positions of the boxes that are kept and then −1s; and how many
    /// are kept.
    fn kept_boxes(&self, cx: Cx<'a>) -> Result<[Tensor<'a>; 2]> {
        let &Self { boxes, scores, .. } = self;
        cx.require(boxes.rank() == 3 && scores.rank() == 3, "boxes and scores must have rank 3")?;
        let format =
            if self.center_point_box { ops::BoxFormat::Center } else { ops::BoxFormat::Corners };
        Ok(cx.call_for_two(
            ops::non_max_suppression(boxes, scores)
                .max_count(non_empty(self.max_count).map_or(Dim::ZERO, OnHost::to_size).at_least(0))
                .iou_threshold(non_empty(self.iou_threshold).map_or(0.0, OnHost::to_float))
                .score_threshold(non_empty(self.score_threshold).map(OnHost::to_float))
                .format(format),
        ))
    }
}

impl<'a> CountKeptBoxes<'a> {
    fn expand(&self, cx: Cx<'a>) -> Result<[Tensor<'a>; 2]> {
        let &Self { boxes, scores, max_count, iou_threshold, score_threshold, center_point_box } =
            self;
        let suppression = NonMaxSuppression {
            boxes,
            scores,
            max_count,
            iou_threshold,
            score_threshold,
            center_point_box,
        };
        let [kept, counts] = suppression.kept_boxes(cx)?;
        Ok([kept, counts.reduce_all(Reduce::Sum)])
    }
}

/// A row of batch, class and box for each box that is kept, and their count.
fn selected_indices(kept: Tensor, max_count: Option<Dim>) -> [Tensor; 2] {
    let (cx, [places, count]) = (kept.cx(), non_zero(kept.greater(-1), max_count));
    let parts = [places.narrow(1, 0, 2), cx.call(ops::gather_nd(kept, places)).unsqueeze(1)];
    [cx.concat(&parts, 1), count]
}

/// Without an axis, an operator works on the list of all elements.
fn along_axis(x: Tensor, axis: Option<i64>) -> (Tensor, usize) {
    axis.map_or_else(|| (x.flatten(), 0), |axis| (x, x.axis(axis)))
}

/// The positions on an axis of this length where a condition holds, padded, and their count.
fn chosen(condition: Tensor, len: Dim) -> [Tensor; 2] {
    // A condition may be longer than the axis.
    let [positions, count] =
        non_zero(condition.flatten().narrow(0, 0, condition.len().at_most(len)), None);
    [positions.flatten(), count]
}

impl<'a> Unique<'a> {
    fn expand(&self, cx: Cx<'a>) -> Vec<Tensor<'a>> {
        let (data, axis) = along_axis(self.x, self.axis);
        let call = || ops::unique(data).axis(axis).sorted(self.sorted == 1).equal_nan(false);
        cx.planned_list(&|plan| Ok(plan.call_all(call())?.into_vec()))
    }
}
