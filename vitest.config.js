// The JavaScript tests, against the built package, in Node and in Chromium. A file named
// `*.node.test.js` or `*.chromium.test.js` runs in that one alone.

import { playwright } from "@vitest/browser-playwright";
import { defineConfig } from "vitest/config";
import { chromiumArgs, chromiumPath, softwareGpuEnv } from "./scripts/lib/chromium.mjs";
import { readSettings } from "./tests/framework/settings.js";

const settings = readSettings(process.env);

/** Threads need a cross-origin-isolated page. */
const headers = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

// Every case runs in one of the two, and some of each operator's in both. Their WebGPU is the same
// Dawn and SwiftShader, so Node runs only a few operators on it, unless operators are named.
const KERNELS =
  "absDiff|spaceToDepth|l2Normalize|softmax|reduceMean|argMax|cumulativeSum|gemm|maxPool2d|topK";
const SHARES = {
  node: {
    shallow: "eager cpu",
    ...(!process.env.OPWEAVE_OP && { gpuOperators: `^(${KERNELS})$` }),
  },
  chromium: { shallow: "program cpu" },
};

const project = (name, other, test) => ({
  server: { headers },
  test: {
    name,
    include: ["tests/**/*.test.js"],
    exclude: ["tests/{package,tools}/**", `tests/**/*.${other}.test.js`],
    provide: { settings: { ...settings, ...SHARES[name] } },
    testTimeout: 180_000,
    hookTimeout: 60_000,
    ...test,
  },
});

export default defineConfig({
  test: {
    projects: [
      project("node", "chromium", {
        env: softwareGpuEnv(),
        // Node itself loads the package, as it does for a user.
        server: { deps: { external: [/\/pkg\//] } },
      }),
      project("chromium", "node", {
        browser: {
          enabled: true,
          headless: true,
          screenshotFailures: false,
          provider: playwright({
            launchOptions: { executablePath: chromiumPath(), args: chromiumArgs },
          }),
          instances: [{ browser: "chromium" }],
        },
      }),
    ],
  },
});
