import { group, large, operator, refused } from "../../framework/cases.js";
import { Host, range, sum } from "../../framework/host.js";
import { exact, summed } from "../../framework/tolerances.js";
import {
  clamp,
  extent,
  FRAME,
  IMAGES,
  PIXELS,
  paintSums,
  picture,
  reader,
  withOneChannel,
  withSize,
} from "./pixels.js";

const dot = (a, b) => a.reduce((total, x, i) => total + x * b[i], 0);

/** The values of pixels, less the mean of their channel. */
function centered(values, channels) {
  const means = range(channels).map(
    (c) => (sum(values.filter((_, i) => i % channels === c)) * channels) / values.length,
  );
  // A mean of equal floats may be rounded.
  const isFlat = values.every((x, i) => x === values[i % channels]);
  return values.map((x, i) => (isFlat ? 0 : x - means[i % channels]));
}

function matchTemplate(image, template, method) {
  const [[, height, width, channels], [, tall, wide]] = [extent(image), extent(template)];
  const shape = withOneChannel(withSize(image, [height - tall + 1, width - wide + 1]));
  const [read, given] = [reader(image), Array.from(template.values)];
  const prepared = (values) =>
    method.startsWith("coefficient") ? centered(values, channels) : values;
  const own = prepared(given);
  // Transforms spread their errors, so every term counts as if its pixel were the largest.
  const largest = [image, template].map(({ values }) =>
    values.reduce((a, b) => Math.max(a, Math.abs(b)), 0),
  );
  const products = sum(largest) * Math.sqrt(given.length * dot(given, given));
  return paintSums("float32", shape, given.length, (n, y, x) => {
    const pixels = given.map((_, i) => {
      const at = Math.floor(i / channels);
      return read(n, y + Math.floor(at / wide), x + (at % wide), i % channels);
    });
    const [window, isDifference] = [prepared(pixels), method.startsWith("squared")];
    const gaps = window.map((value, i) => value - own[i]);
    const energy = dot(pixels, pixels) + dot(given, given);
    const [score, terms] = isDifference
      ? [dot(gaps, gaps), 2 * products + energy]
      : [dot(window, own), products];
    if (!method.endsWith("Normalized")) return [score, terms];
    if (method.startsWith("coefficient") && dot(own, own) === 0) return [1, 0];
    const length = Math.sqrt(dot(window, window) * dot(own, own));
    if (length === 0) return [Number(isDifference), 0];
    // The sums of floats round too. Only a window's spread is found without them.
    const isSummed = image.dtype !== "uint8" && !method.startsWith("coefficient");
    const cancelled = isSummed ? (2 * energy) / dot(window, window) : 0;
    return [clamp(score / length, -1, 1), terms / length + cancelled];
  });
}

function minMaxLocation(image) {
  const [[count, height, width, channels], read] = [extent(image), reader(image)];
  const shape = withSize(image, []);
  const [[min, minLocation], [max, maxLocation]] = [Math.min, Math.max].map((pick) => {
    const found = range(count * channels).map((plane) => {
      const [n, c] = [Math.floor(plane / channels), plane % channels];
      const values = range(height * width).map((at) =>
        read(n, Math.floor(at / width), at % width, c),
      );
      const best = values.reduce((a, b) => pick(a, b));
      const at = values.findIndex((x) => x === best || Number.isNaN(x));
      return [best, at % width, Math.floor(at / width)];
    });
    return [
      new Host(
        image.dtype,
        shape,
        found.map(([best]) => best),
      ),
      new Host(
        "int32",
        [...shape, 2],
        found.flatMap((each) => each.slice(1)),
      ),
    ];
  });
  return { min, max, minLocation, maxLocation };
}

const METHODS = ["squaredDifference", "correlation", "coefficient"].flatMap((name) => [
  name,
  `${name}Normalized`,
]);

/** `flat` makes the first half of the image, or else all of the template, one value. */
function matchCall({ site: [shape, size], dtype, method, flat }, data) {
  const [image, template] = [shape, size].map((each) => picture(data, dtype, each));
  const gray = dtype === "uint8" ? 77 : Math.fround(0.3);
  if (flat === "template") template.values.fill(gray);
  else if (flat) image.values.fill(flat === "black" ? 0 : gray, 0, image.size >> 1);
  return [image, template, method];
}

const alone = ({ shape, dtype }, data) => [picture(data, dtype, shape)];
const MATCHED = { dtype: ["uint8", "float32"], method: METHODS };

export default [
  operator("matchTemplate", matchTemplate, summed, [
    group(
      {
        site: [
          [
            [19, 37],
            [4, 5],
          ],
          [
            [2, 7, 18, 2],
            [3, 9, 2],
          ],
          [
            [70, 66],
            [2, 3],
          ],
          [
            [4, 90, 1],
            [2, 75],
          ],
          [
            [9, 11, 3],
            [9, 11, 3],
          ],
          [
            [5, 6, 4],
            [2, 1, 4],
          ],
          [
            [1, 1],
            [1, 1],
          ],
          [
            [0, 4, 4, 1],
            [2, 2],
          ],
        ],
        ...MATCHED,
      },
      matchCall,
    ),
    group(
      {
        site: [
          [
            [12, 13],
            [3, 5],
          ],
        ],
        ...MATCHED,
        flat: ["gray", "black", "template"],
      },
      matchCall,
    ),
    // The sum of this template's squares does not fit 32 signed bits.
    group(
      {
        site: [
          [
            [183, 184],
            [182, 183],
          ],
        ],
        dtype: ["uint8"],
        method: METHODS.slice(-1),
      },
      matchCall,
    ),
    large(
      {
        site: [
          [
            [271, 500],
            [12, 17],
          ],
        ],
        ...MATCHED,
      },
      matchCall,
    ),
    refused(
      "shape-mismatch",
      {
        site: [
          [
            [4, 4],
            [5, 1],
          ],
          [
            [4, 4],
            [0, 1],
          ],
          [
            [4, 4, 3],
            [2, 2],
          ],
          [
            [0, 4],
            [1, 1],
          ],
        ],
        ...MATCHED,
      },
      matchCall,
    ),
  ]),
  operator("minMaxLocation", minMaxLocation, exact, [
    group({ shape: [...IMAGES, [0, 2, 2, 1]], dtype: PIXELS }, alone),
    group({ shape: IMAGES.slice(0, 4), dtype: PIXELS }, ({ shape, dtype }, data) => [
      data.sprinkle(picture(data, dtype, shape), data.edges(dtype).values, 20),
    ]),
    large({ shape: [FRAME], dtype: ["uint8"] }, alone),
    refused("shape-mismatch", { shape: [[0, 4]], dtype: ["uint8"] }, alone),
  ]),
];
