// Short-time transforms, mel filters, and changes of sample rate.

import { group, large, operator, refused } from "../framework/cases.js";
import { FLOATS } from "../framework/dtypes.js";
import { Host, range, sizeOf, sum } from "../framework/host.js";
import { arithmetic, spectral, summed } from "../framework/tolerances.js";
import { hannWindow, ofTable } from "./creation.js";
import { complexData, forward, irfft } from "./fourier.js";

const half = (length) => Math.floor(length / 2);
const quarter = (length) => Math.max(1, Math.floor(length / 4));

/** A factor for each sample of a frame, with the window in its middle. */
const weightsOf = (window, length) =>
  range(length).map((i) => (window ? (window.values[i - half(length - window.size)] ?? 0) : 1));

/** For each signal, each frame's `[re, im]` at each frequency, and the `peak` of their sizes. */
function spectraOf(x, length, { hopLength, window, center = true, padMode = "reflection" }) {
  const [samples, margin] = [x.shape.at(-1), center ? half(length) : 0];
  const weights = weightsOf(window, length);
  const source = {
    constant: (i) => i,
    edge: (i) => Math.min(Math.max(i, 0), samples - 1),
    reflection: (i) => Math.min(Math.abs(i), 2 * (samples - 1) - i),
  }[padMode];
  const count = Math.floor((samples + 2 * margin - length) / hopLength) + 1;
  const signals = range(sizeOf(x.shape.slice(0, -1))).map((signal) => {
    const values = x.values.subarray(signal * samples, (signal + 1) * samples);
    return range(count).map((frame) => {
      const sample = (i) => values[source(frame * hopLength + i - margin)] ?? 0;
      const points = forward(weights.map((weight, i) => [weight * sample(i), 0]));
      return { points, peak: Math.max(...points.map((point) => Math.hypot(...point))) };
    });
  });
  /** The frame and the row at a flat position of a result that has `rows` for each frame. */
  const at = (i, rows) => [
    signals[Math.floor(i / count / rows)][i % count],
    Math.floor(i / count) % rows,
  ];
  return { count, at };
}

function stft(x, length, { hopLength = quarter(length), normalized, ...options } = {}) {
  const { count, at } = spectraOf(x, length, { hopLength, ...options });
  const [rows, scale] = [half(length) + 1, normalized ? length ** -0.5 : 1];
  const pairs = Host.sums("float32", [...x.shape.slice(0, -1), rows, count, 2], 1, (_, i) => {
    const [{ points, peak }, row] = at(half(i), rows);
    return [points[row][i % 2] * scale, peak * scale];
  });
  return Host.ofPairs(pairs);
}

function istft(x, fftLength, options = {}) {
  const { hopLength = quarter(fftLength), window, center = true, normalized } = options;
  const [count, margin] = [x.shape.at(-1), center ? half(fftLength) : 0];
  const { length = fftLength + (count - 1) * hopLength - 2 * margin } = options;
  const [frames, weights] = [
    irfft(x, { axis: -2, length: fftLength }),
    weightsOf(window, fftLength),
  ];
  return Host.sums("float32", [...x.shape.slice(0, -2), length], 1, (at) => {
    let [total, size, cover] = [0, 0, 0];
    for (let frame = 0; frame < count; frame++) {
      const i = at.at(-1) + margin - frame * hopLength;
      if (i < 0 || i >= fftLength || !weights[i]) continue;
      const offset = frames.offset([...at.slice(0, -1), i, frame]);
      total += weights[i] * frames.values[offset];
      size += Math.abs(weights[i]) * frames.magnitude[offset];
      cover += weights[i] ** 2;
    }
    const scale = (normalized ? Math.sqrt(fftLength) : 1) / cover;
    return cover < 1e-11 ? [0, 0] : [total * scale, size * scale];
  });
}

const STEP = Math.log(6.4) / 27;
/** From hertz to mels, and back. */
const SCALES = {
  htk: [(f) => Math.log1p(f / 700), (m) => 700 * Math.expm1(m)],
  slaney: [
    (f) => (f < 1000 ? (3 * f) / 200 : 15 + Math.log(f / 1000) / STEP),
    (m) => (m < 15 ? (200 * m) / 3 : 1000 * Math.exp((m - 15) * STEP)),
  ],
};

function melFilterBank(frequencies, filters, rate, options = {}) {
  const { minFrequency = 0, maxFrequency = half(rate), norm, dtype = "float32" } = options;
  const [toMels, toHertz] = SCALES[options.melScale ?? "htk"];
  const [low, high] = [minFrequency, maxFrequency].map(toMels);
  const corners = range(filters + 2).map((i) => toHertz(low + ((high - low) * i) / (filters + 1)));
  return Host.sums(dtype, [frequencies, filters], 2, ([row, filter]) => {
    const [left, peak, right] = corners.slice(filter);
    const hertz = row && (half(rate) * row) / (frequencies - 1);
    const share = Math.min((hertz - left) / (peak - left), (right - hertz) / (right - peak));
    const height = norm === "slaney" ? 2 / (right - left) : 1;
    // A corner's rounding moves the weights by its share of the filter's width.
    return [
      Math.max(share, 0) * height,
      ofTable(dtype, (32 * height * (right + 700)) / (peak - left)),
    ];
  });
}

function melSpectrogram(x, options = {}) {
  const { sampleRate = 16000, fftLength = 400, melCount = 128, power = 2 } = options;
  const { window = hannWindow(fftLength), hopLength = Math.max(1, half(window.size)) } = options;
  const { count, at } = spectraOf(x, fftLength, { ...options, window, hopLength });
  const bank = melFilterBank(half(fftLength) + 1, melCount, sampleRate, {
    ...options,
    dtype: "float64",
  });
  const error = x.dtype === "float64" ? 1e-14 : 1e-6;
  return Host.sums(x.dtype, [...x.shape.slice(0, -1), melCount, count], 1, (_, i) => {
    const [{ points, peak }, filter] = at(i, melCount);
    let [total, allowed] = [0, 0];
    for (const row of range(bank.shape[0])) {
      const [size, place] = [Math.hypot(...points[row]), row * melCount + filter];
      const [least, most] = [-1, 1].map((side) => Math.max(size + side * error * peak, 0) ** power);
      total += bank.values[place] * size ** power;
      allowed +=
        bank.values[place] * (most - least + error * most) +
        bank.magnitude[place] * most * 2 ** -50;
    }
    // The tolerance allows a millionth of the magnitude.
    return [total, 1e6 * allowed];
  });
}

/** The modified Bessel function of order 0, by its integral. */
const bessel = (x) =>
  sum(range(128).map((i) => Math.exp(x * Math.cos((Math.PI * (i + 0.5)) / 128)))) / 128;

function resampleAudio(x, from, to, options = {}) {
  if (from === to) return x;
  const {
    lowpassFilterWidth: width = 6,
    rolloff = 0.99,
    window,
    beta = 14.769656459379492,
  } = options;
  const [samples, cutoff, peak] = [
    x.shape.at(-1),
    (Math.min(from, to) * rolloff) / from,
    bessel(beta),
  ];
  const taper = (t) =>
    window === "kaiser"
      ? bessel(beta * Math.sqrt(1 - t * t)) / peak
      : Math.cos((Math.PI * t) / 2) ** 2;
  const [shape, reach] = [x.shape.with(-1, Math.ceil((samples * to) / from)), width / cutoff];
  return Host.sums(x.dtype, shape, 2 * reach, (at) => {
    let [total, size] = [0, 0];
    const center = (at.at(-1) * from) / to;
    for (
      let i = Math.max(0, Math.floor(center - reach));
      i < Math.min(samples, center + reach + 1);
      i++
    ) {
      const [t, value] = [((i * to - at.at(-1) * from) / to) * cutoff, x.get(at.with(-1, i))];
      const sinc = t === 0 ? 1 : Math.sin(Math.PI * t) / (Math.PI * t);
      const term = Math.abs(t) < width ? value * cutoff * sinc * taper(t / width) : 0;
      total += term;
      size += Math.abs(term) + ofTable(x.dtype, 16 * cutoff * Math.abs(value));
    }
    return [total, size];
  });
}

/** A site's `window` is a length. */
const withWindow = ({ window, ...options }, dtype, data) => ({
  ...options,
  ...(window && { window: data.uniform(dtype, [window], 0.25, 1) }),
});

const FRAMINGS = [
  [[2, 70], 16, { window: 16 }],
  [[2, 2, 41], 15, { hopLength: 4, window: 10, normalized: true, padMode: "edge" }],
  [[67], 67, { center: false }],
  [[30], 4, { hopLength: 7, center: false }],
  [[1], 1, {}],
  [[0], 4, { padMode: "constant" }],
  [[0, 9], 4, {}],
];

const stftCall = ({ site: [shape, length, options], dtype = "float32" }, data) => [
  data.uniform(dtype, shape),
  length,
  withWindow(options, dtype, data),
];

const OVERLAPS = [
  [[2, 9, 6], 16, { window: 16 }],
  [[2, 2, 8, 5], 15, { hopLength: 4, window: 10, normalized: true, length: 17 }],
  [[5, 3], 8, { hopLength: 3, window: 4, center: false, length: 20 }],
  [[36, 3], 70, { hopLength: 1, center: false }],
  [[1, 1], 1, {}],
  [[0, 3, 4], 4, {}],
];

const istftCall = ({ site: [shape, length, options], dtype }, data) => [
  dtype === "complex64" ? complexData(data, shape) : new Host(dtype, shape),
  length,
  withWindow(options, "float32", data),
];

const SLANEY = { norm: "slaney", melScale: "slaney" };
const BANKS = [
  [201, 20, 16000, SLANEY],
  [33, 7, 22051, { minFrequency: 300.5, maxFrequency: 7000 }],
  [1, 1, 8000, {}],
  [0, 3, 8000, {}],
];

const MELS = [
  [[2, 150], { fftLength: 32, melCount: 6, ...SLANEY }],
  [[90], { fftLength: 21, melCount: 4, window: 14, power: 1, sampleRate: 8000, center: false }],
  [[401], { power: 1.5 }],
  [[1], { fftLength: 6, melCount: 1, hopLength: 2, padMode: "constant" }],
  [[0, 300], {}],
];

const melCall = ({ site: [shape, options], dtype = "float32" }, data) => [
  data.uniform(dtype, shape),
  withWindow(options, dtype, data),
];

const RATES = [
  [[2, 130], 48000, 16000, {}],
  [[1000], 44100, 16000, {}],
  [[2, 2, 23], 8000, 22050, { window: "kaiser", lowpassFilterWidth: 3, rolloff: 0.9, beta: 8.5 }],
  [[50], 44101, 16000, {}],
  [[1], 2, 3, {}],
  [[5], 7, 7, {}],
  [[2, 0], 3, 2, {}],
];

const rateCall = ({ site: [shape, ...rest], dtype = "float32" }, data) => [
  data.uniform(dtype, shape),
  ...rest,
];

export default [
  operator("stft", stft, spectral, [
    group({ site: FRAMINGS, dtype: ["float32", "float16"] }, stftCall),
    refused(
      "shape-mismatch",
      {
        site: [
          [[8], 16, {}],
          [[15], 16, { center: false }],
          [[40], 16, { window: 17 }],
          [[], 1, {}],
        ],
      },
      stftCall,
    ),
    large({ site: [[[2, 48000], 2048, { window: 2048 }]] }, stftCall),
  ]),
  operator("istft", istft, spectral, [
    group({ site: OVERLAPS, dtype: ["complex64"] }, istftCall),
    refused(
      "shape-mismatch",
      {
        site: [
          [[8, 4], 16, {}],
          [[9, 0], 16, {}],
        ],
        dtype: ["complex64"],
      },
      istftCall,
    ),
    refused(
      "invalid-argument",
      { site: [[[9, 4], 16, { hopLength: 17 }]], dtype: ["complex64"] },
      istftCall,
    ),
    large({ site: [[[2, 257, 301], 512, { window: 512 }]], dtype: ["complex64"] }, istftCall),
  ]),
  operator("melFilterBank", melFilterBank, arithmetic, [
    group({ site: BANKS, dtype: FLOATS }, (c) => c.site.with(-1, { ...c.site[3], dtype: c.dtype })),
    refused("invalid-argument", { minFrequency: [-1, 4000] }, (options) => [9, 3, 8000, options]),
    large({ site: [[4097, 128, 44100, SLANEY]] }, (c) => c.site),
  ]),
  operator("melSpectrogram", melSpectrogram, spectral, [
    group({ site: MELS, dtype: ["float32", "float32", "float32", "float64"] }, melCall),
    refused("invalid-argument", { site: [[[400], { power: 0 }]] }, melCall),
    large({ site: [[[2, 24000], { melCount: 80, ...SLANEY }]] }, melCall),
  ]),
  operator("resampleAudio", resampleAudio, summed, [
    group(
      { site: RATES, dtype: ["float32", "float32", "float16", "float32", "float64"] },
      rateCall,
    ),
    refused(
      "invalid-argument",
      {
        site: [
          [[4], 0, 2],
          [[4], 1, 2, { rolloff: 0 }],
        ],
      },
      rateCall,
    ),
    refused("limit-exceeded", { site: [[[4], 2 ** 31, 2 ** 31 - 1]] }, rateCall),
    large({ site: [[[2, 441000], 44100, 16000]] }, rateCall),
  ]),
];
