import { group, large, operator, refused } from "../../framework/cases.js";
import { arithmetic } from "../../framework/tolerances.js";
import { fromLab, fromYcrcb, toLab, toYcrcb } from "./color-spaces.js";
import { clamp, extent, FRAME, PIXELS, paintSums, picture, RANGES, reader } from "./pixels.js";

const LETTERS = {
  gray: "y",
  rgb: "rgb",
  rgba: "rgba",
  bgr: "bgr",
  bgra: "bgra",
  hsv: "hsv",
  lab: "LAB",
  ycrcb: "YVU",
};
const ORDERS = ["gray", "rgb", "rgba", "bgr", "bgra"];

function fromHsv({ h, s, v }, isByte) {
  const [sector, saturation] = isByte ? [h / 30, s / 255] : [h / 60, s];
  const part = sector % 1;
  const [low, falling, rising] = [1, part, 1 - part].map((share) => v * (1 - saturation * share));
  const [r, g, b] = [
    [v, rising, low],
    [falling, v, low],
    [low, v, rising],
    [low, falling, v],
    [rising, low, v],
    [v, low, falling],
  ][Math.floor(sector) % 6];
  return { r, g, b };
}

function toHsv({ r, g, b }, isByte) {
  const v = Math.max(r, g, b);
  const spread = v - Math.min(r, g, b);
  const [turn, sector] = v === r ? [g - b, 0] : v === g ? [b - r, 2] : [r - g, 4];
  if (!isByte) {
    const hue = 60 * (turn / (spread + 2 ** -23) + sector);
    return { h: hue < 0 ? hue + 360 : hue, s: spread / (v + 2 ** -23), v };
  }
  // OpenCV multiplies by reciprocals with 12 bits after the point.
  const ratio = (part, unit, whole) =>
    whole && Math.round((part * Math.round((unit * 4096) / whole)) / 4096);
  return {
    h: (ratio(turn + sector * spread, 30, spread) + 180) % 180,
    s: ratio(spread, 255, v),
    v,
  };
}

/** BT.601, with 20 bits after the point. */
function fromPlanes(image, from, n, y, x) {
  const [, rows, width] = extent(image);
  const area = (rows / 3) * 2 * width;
  const frame = image.values.subarray(n * rows * width);
  const at = (y >> 1) * (width / 2) + (x >> 1);
  const [u, v] = (from === "nv12" ? [2 * at, 2 * at + 1] : [at, at + area / 4]).map(
    (place) => frame[area + place] - 128,
  );
  const light = Math.max(frame[y * width + x] - 16, 0) * 1220542;
  const [r, g, b] = [1673527 * v, -852492 * v - 409993 * u, 2116026 * u].map((tint) =>
    clamp(Math.round((light + tint) / 2 ** 20), 0, 255),
  );
  return { r, g, b, y: frame[y * width + x] };
}

export function convertColor(image, from, to) {
  const { dtype } = image;
  const isByte = dtype === "uint8";
  const [count, rows, width] = extent(image);
  const size = [LETTERS[from] ? rows : (rows / 3) * 2, width];
  const channels = LETTERS[to].length;
  const shape =
    image.rank === 4 ? [count, ...size, channels] : to === "gray" ? size : [...size, channels];
  const read = reader(image);
  return paintSums(dtype, shape, 0, (n, y, x, c) => {
    const pixel = { a: RANGES[dtype]?.[1] ?? 1 };
    [...(LETTERS[from] ?? "")].forEach((letter, i) => {
      pixel[letter] = read(n, y, x, i);
    });
    const letter = LETTERS[to][c];
    if (letter in pixel) return [pixel[letter], 0];
    if (!LETTERS[from]) Object.assign(pixel, fromPlanes(image, from, n, y, x));
    if (from === "gray") Object.assign(pixel, { r: pixel.y, g: pixel.y, b: pixel.y });
    if (from === "hsv") Object.assign(pixel, fromHsv(pixel, isByte));
    if (from === "lab") Object.assign(pixel, fromLab(pixel, isByte));
    if (from === "ycrcb") Object.assign(pixel, fromYcrcb(pixel, isByte));
    const { r, g, b } = pixel;
    if (to === "lab") Object.assign(pixel, toLab(pixel, isByte));
    if (to === "ycrcb") Object.assign(pixel, toYcrcb(pixel, isByte));
    if (to === "hsv") Object.assign(pixel, toHsv(pixel, isByte));
    pixel.y ??= isByte
      ? Math.round((9798 * r + 19235 * g + 3735 * b) / 2 ** 15)
      : 0.299 * r + 0.587 * g + 0.114 * b;
    // A hue's rounding, of up to six sectors, moves a colour by as many values.
    const magnitude =
      letter === "h" ? 360 : from === "hsv" ? 6 * pixel.v : Math.max(...[r, g, b].map(Math.abs));
    // A colour's terms, the half that centres a tint, and the factors of Lab's differences.
    const terms = magnitude + (pixel.terms ?? 0) + Number(to === "ycrcb");
    return [pixel[letter], to === "lab" ? 500 * (1 + terms) : terms];
  });
}

const SIZES = [
  [7, 19],
  [2, 4, 16],
  [1, 1],
  [3, 700],
];

function call({ size, dtype, from, to }, data) {
  const shape = [...size, LETTERS[from].length];
  if (dtype !== "float32") return [picture(data, dtype, shape), from, to];
  const image = data.uniform(dtype, shape, 0, 1);
  if (from === "hsv") image.values = image.values.map((x, i) => (i % 3 ? x : Math.fround(360 * x)));
  if (from === "lab")
    image.values = image.values.map((x, i) => Math.fround(i % 3 ? 160 * x - 80 : 100 * x));
  return [image, from, to];
}

const planarCall = ({ shape, from, to }, data) => [picture(data, "uint8", shape), from, to];

export default [
  operator("convertColor", convertColor, arithmetic, [
    group({ dtype: PIXELS, size: SIZES, from: ORDERS, to: ORDERS.toReversed() }, call),
    group({ dtype: ["uint8"], size: SIZES, from: ORDERS, to: [...ORDERS.slice(1), "gray"] }, call),
    group({ dtype: ["uint8", "float32"], size: SIZES, from: ORDERS, to: ["hsv"] }, call),
    group({ dtype: ["uint8", "float32"], size: SIZES, from: ["hsv"], to: ORDERS.slice(1) }, call),
    group({ dtype: ["float32"], size: SIZES.slice(0, 1), from: ["hsv"], to: ["gray"] }, call),
    group(
      { dtype: ["uint8", "float32"], size: SIZES, from: [...ORDERS, "ycrcb"], to: ["lab"] },
      call,
    ),
    group(
      { dtype: ["uint8", "float32"], size: SIZES, from: [...ORDERS, "lab"], to: ["ycrcb"] },
      call,
    ),
    ...["lab", "ycrcb"].map((from) =>
      group({ dtype: ["float32", "uint8"], size: SIZES, from: [from], to: ORDERS }, call),
    ),
    group(
      {
        shape: [
          [3, 2],
          [9, 22],
          [2, 6, 32, 1],
          [6, 1030],
        ],
        from: ["nv12", "i420"],
        to: [...ORDERS, "hsv", "lab", "ycrcb"],
      },
      planarCall,
    ),
    large(
      { dtype: ["uint8"], size: [FRAME.slice(0, 2)], from: ["rgba"], to: ["gray", "bgr", "hsv"] },
      call,
    ),
    refused(
      "shape-mismatch",
      {
        shape: [
          [4, 4],
          [6, 3],
          [6, 4, 3],
        ],
        from: ["nv12"],
        to: ["rgb"],
      },
      planarCall,
    ),
    refused(
      "dtype-mismatch",
      { dtype: ["int16"], size: [[2, 2]], from: ["rgb"], to: ["hsv", "lab", "ycrcb"] },
      call,
    ),
    large(
      { dtype: ["uint8", "float32"], size: [[67, 1921]], from: ["rgb"], to: ["lab", "ycrcb"] },
      call,
    ),
    large({ shape: [[135, 1920]], from: ["nv12", "i420"], to: ["rgb"] }, planarCall),
  ]),
];
