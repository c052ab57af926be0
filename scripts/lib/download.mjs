// What a browser downloads at most for an entry: the largest build of its wasm, and every module but
// Node's.

import { readdirSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { gzipSync } from "node:zlib";
import { root } from "./shell.mjs";

/** What `npm test` allows, so that no change grows a download unnoticed. */
export const LIMITS_KB = { opweave: 1095, "opweave/lite": 515 };

/**
 * Each file is gzipped by itself, as a server would. A KB is 1,000 bytes.
 * @param {keyof typeof LIMITS_KB} entry the size of "opweave" includes that of "opweave/onnx"
 */
export function downloadSize(entry) {
  const pkg = join(root, "pkg");
  const isOfEntry = (/** @type {string} */ name) =>
    !["ort", "webnn"].some((folder) => name.startsWith(folder + sep)) &&
    name.startsWith(`lite${sep}`) === (entry === "opweave/lite");
  const names = readdirSync(pkg, { recursive: true, encoding: "utf8" }).filter(isOfEntry);
  const sizes = (/** @type {RegExp} */ pattern) =>
    names
      .filter((name) => pattern.test(name))
      .map((name) => gzipSync(readFileSync(join(pkg, name)), { level: 9 }).length / 1000);
  const wasmKb = Math.max(0, ...sizes(/\.wasm$/));
  const javascriptKb = sizes(/(?<!node)\.js$/).reduce((sum, size) => sum + size, 0);
  return { wasmKb, javascriptKb, totalKb: wasmKb + javascriptKb };
}
