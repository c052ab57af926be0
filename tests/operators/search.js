// Distinct values, and places in a sorted list.

import { fewOnGpu, group, large, operator, refused } from "../framework/cases.js";
import { NUMERIC } from "../framework/dtypes.js";
import { axisOf, eachLane, Host, range, remap } from "../framework/host.js";
import { identical } from "../framework/tolerances.js";

const compare = (a, b) => Number.isNaN(a) - Number.isNaN(b) || (a > b) - (a < b);

function unique(x, { axis, sorted = true, equalNan = true } = {}) {
  const data = axis === undefined ? x.reshaped([x.size]) : x;
  const along = axisOf(axis ?? 0, data.rank);
  const slices = [];
  const others = range(data.rank).filter((other) => other !== along);
  eachLane(data, others, (slice) => slices.push(slice));
  const compareSlices = (i, j) => {
    for (const [k, value] of slices[i].entries()) {
      const order = compare(value, slices[j][k]) || (!equalNan && Number.isNaN(value) && i - j);
      if (order) return order;
    }
    return 0;
  };

  const order = range(slices.length).sort(compareSlices);
  const groups = [];
  for (const [k, i] of order.entries()) {
    if (k > 0 && compareSlices(order[k - 1], i) === 0) groups.at(-1).push(i);
    else groups.push([i]);
  }
  if (!sorted) groups.sort(([a], [b]) => a - b);
  const inverse = new Host("int32", axis === undefined ? x.shape : [order.length]);
  for (const [place, members] of groups.entries())
    for (const i of members) inverse.values[i] = place;
  const list = (item) => Host.fill("int32", [order.length], (i) => item(groups[i] ?? []));
  return {
    values: remap(data, data.shape, (at) => at.with(along, groups[at[along]]?.[0] ?? order.at(-1))),
    indices: list((members) => members[0] ?? -1),
    inverse,
    counts: list((members) => members.length),
    count: new Host("int32", [], [groups.length]),
  };
}

function rowsOf(x) {
  const rows = [];
  eachLane(x, [x.rank - 1], (row) => rows.push(row));
  return rows;
}

export const isAscending = (x) =>
  rowsOf(x).every((row) => row.every((value, i) => i === 0 || compare(row[i - 1], value) <= 0));

function searchSorted(sorted, values, { side } = {}) {
  const rows = rowsOf(sorted);
  return Host.fill("int32", values.shape, (i) => {
    const row = rows[sorted.rank > 1 ? Math.floor(i / values.shape.at(-1)) : 0];
    return row.filter((own) => compare(own, values.values[i]) < Number(side === "right")).length;
  });
}

function searchCall({ dtype = "float32", shapes, side, pool }, data) {
  const choices = pool ?? data.any(dtype, [12]).values;
  const [list, values] = shapes.map((shape) => data.among(dtype, shape, choices));
  const ascending = rowsOf(list).flatMap((row) => row.sort(compare));
  return [new Host(dtype, list.shape, ascending), values, { side }];
}

const SPECIAL = [0, -0, NaN, Infinity, -Infinity, 1];
const SIDES = ["left", "right"];
const pairs = (text) => text.split("; ").map((pair) => JSON.parse(`[${pair}]`));

export default [
  operator("unique", unique, identical, [
    fewOnGpu({ dtype: NUMERIC }, (c, data) => [data.among(c.dtype, [3, 7])]),
    group({ shape: [[300], [], [1], [0, 3]], sorted: [false, true] }, (c, data) => [
      data.uniform("int32", c.shape, -40, 40),
      { sorted: c.sorted },
    ]),
    group(
      { site: pairs("[40,3],0; [2,30,3],-2; [4,0],0; [0,4],0"), sorted: [true, false] },
      (c, data) => [data.among("int32", c.site[0], [-1, 2]), { axis: c.site[1], sorted: c.sorted }],
    ),
    group({ equalNan: [true, false], axis: [undefined, 0] }, (options, data) => [
      data.among("float32", [30, 2], SPECIAL),
      options,
    ]),
    large({ shape: [[1000003]] }, (c, data) => [data.uniform("int32", c.shape, 0, 1e6)]),
  ]),
  operator("searchSorted", searchSorted, identical, [
    fewOnGpu({ dtype: NUMERIC, shapes: pairs("[9],[2,7]"), side: SIDES }, searchCall),
    group(
      {
        shapes: pairs("[1],[5]; [0],[3]; [8],[]; [63],[20]; [2,3,16],[2,3,5]; [4],[0]"),
        side: SIDES,
      },
      searchCall,
    ),
    group({ pool: [SPECIAL], shapes: pairs("[14],[30]"), side: SIDES }, searchCall),
    refused("shape-mismatch", { shapes: pairs("[],[3]; [2,3],[3,3]; [2,3],[3]") }, (c) =>
      c.shapes.map((shape) => new Host("float32", shape)),
    ),
    large({ shapes: pairs("[100003],[101]; [67],[300007]"), side: SIDES }, (c, data) =>
      searchCall({ ...c, pool: data.uniform("float32", [5000]).values }, data),
    ),
  ]),
];
