// Einstein's summation.

import { fewOnGpu, group, large, operator, refused } from "../framework/cases.js";
import { FLOATS, fitInteger, isFloat } from "../framework/dtypes.js";
import { Host, range, sizeOf } from "../framework/host.js";
import { summed } from "../framework/tolerances.js";

/** A term's labels. Those under an ellipsis are numbers, which count from its last axis. */
function labelsOf(term, elided) {
  const [before, after] = term.split("...");
  return after === undefined ? [...before] : [...before, ...range(elided).reverse(), ...after];
}

function einsum(equation, inputs) {
  const [left, right] = equation.replaceAll(" ", "").split("->");
  const terms = left.split(",").map((term, i) => labelsOf(term, inputs[i].rank - term.length + 3));
  const sizes = new Map();
  for (const [i, term] of terms.entries()) {
    for (const [axis, label] of term.entries()) {
      if ((sizes.get(label) ?? 1) === 1) sizes.set(label, inputs[i].shape[axis]);
    }
  }
  const all = terms.flat();
  const letters = all.filter((label) => typeof label === "string");
  const lone = letters.filter((label) => all.indexOf(label) === all.lastIndexOf(label));
  const output = labelsOf(
    right ?? `...${lone.sort().join("")}`,
    sizes.size - new Set(letters).size,
  );
  const labels = [...new Set([...output, ...all])];
  const shape = labels.map((label) => sizes.get(label));
  const places = terms.map((term) => term.map((label) => labels.indexOf(label)));

  const { dtype } = inputs[0];
  const [element, inner] = [isFloat(dtype) ? Number : BigInt, shape.slice(output.length)];
  return Host.sums(dtype, shape.slice(0, output.length), sizeOf(inner), (outer) => {
    let [total, size] = [element(0), 0];
    Host.build("bool", inner, (rest) => {
      const at = [...outer, ...rest];
      const factors = inputs.map((x, i) => element(x.get(places[i].map((place) => at[place]))));
      const product = factors.reduce((a, b) => a * b);
      total += product;
      size += Math.abs(Number(product));
      return 0;
    });
    return [isFloat(dtype) ? total : fitInteger(dtype, total), size * inputs.length];
  });
}

/** An equation, and its inputs' shapes. */
const siteOf = (text) => {
  const [equation, shapes] = text.split(" of ");
  return [equation, JSON.parse(`[${shapes}]`)];
};

const SITES = [
  "bij,bjk->bik of [2,3,7],[2,7,5]",
  "bhqd, bhkd -> bqhk of [2,3,4,5],[2,3,6,5]",
  "ji of [3,5]",
  "ii of [4,4]",
  "iij->ji of [4,4,3]",
  "i,j of [3],[5]",
  "ab,bc,cd->da of [2,3],[3,4],[4,5]",
  "...i,...i of [2,1,7],[3,7]",
  "ij,jk,->k of [3,1],[4,2],[]",
  "ij,jk of [3,0],[0,2]",
  "ij,j of [0,3],[3]",
];

const build = ({ site, dtype = "float32" }, data) => {
  const [equation, shapes] = siteOf(site);
  const draw = (shape) => (isFloat(dtype) ? data.uniform(dtype, shape) : data.any(dtype, shape));
  return [equation, shapes.map(draw)];
};

export default [
  operator("einsum", einsum, summed, [
    fewOnGpu({ dtype: [...FLOATS, "int32", "uint32", "int64", "uint64"], site: [SITES[0]] }, build),
    group({ site: SITES }, build),
    refused(
      "shape-mismatch",
      { site: ["ij,jk of [2,3],[4,2]", "ii of [1,3]", "ij of [2]"] },
      build,
    ),
    refused(
      "invalid-argument",
      {
        site: ["i,i of [2]", "i->j of [2]", "i->ii of [2]", "i- of [2]", "..i of [2]", "é of [2]"],
      },
      build,
    ),
    large(
      { site: ["bij,bjk->bki of [4,65,130],[4,130,67]", "ij,ij->j of [301,1921],[301,1921]"] },
      build,
    ),
  ]),
];
