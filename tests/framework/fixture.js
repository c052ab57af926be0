// Runs any operator's cases on any runner, against the reference.

import { casesOf } from "./cases.js";
import { checkRefused, checkResult } from "./check.js";
import { Data } from "./data.js";
import { findAll, Host, range } from "./host.js";

const FAILURES_SHOWN = 6;
/** The operators that WebGPU refuses in every dtype. */
const CPU_ONLY = ["solve", "inverse", "cholesky", "qr"];

/** The code of the error with which `runner` must refuse the call, if it must. */
function refusalOf({ operator, refused }, runner, args, expected) {
  // What a trace makes from no tensor at all is a constant, and no work for the device.
  const isConstant = runner.name.startsWith("program") && !findAll(args, Host).length;
  const hasFloat64 =
    !isConstant && findAll([args, expected], Host).some(({ dtype }) => dtype === "float64");
  const needsCpu = hasFloat64 || (CPU_ONLY.includes(operator) && !refused);
  return runner.device === "webgpu" && needsCpu ? "unsupported" : refused;
}

/** Runs one case on each of `runners`, which share its data and the reference's result. */
export async function runCase(testCase, runners) {
  const subnormals = runners.every(({ device }) => device === "cpu");
  const args = testCase.args(new Data(testCase.name, { subnormals }));
  const expected = testCase.refused ? undefined : testCase.reference(...args);
  const accepted = {};
  for (const runner of runners) {
    const { device } = runner;
    const results = runner.results(testCase.operator, args, expected);
    const refusal = refusalOf(testCase, runner, args, expected);
    if (refusal) {
      await checkRefused(() => results.next(), refusal).finally(() => results.return());
      continue;
    }
    let checked = 0;
    for await (const [how, actual] of results) {
      const what = `${runner.name}, ${how}`;
      checkResult(actual, expected, testCase.tolerance, device, what, accepted[device]);
      accepted[device] = actual;
      checked++;
    }
    if (!checked) throw new Error(`${runner.name} gave no result`);
  }
}

/** At most `count` cases, evenly spread over those that give a result. */
function sampleOf(cases, count) {
  const run = cases.filter(({ refused }) => !refused);
  if (run.length <= count) return run;
  return range(count).map((i) => run[Math.floor(((i + 0.5) * run.length) / count)]);
}

/** The cases of `operator` that `settings` select for `runner`. */
export function selectCases(operator, runner, { tier, depth, only, shallow, sample }) {
  const usual = tier === "large" || runner.name === shallow ? 1 : runner.depth;
  const runsAll = runner.device === "cpu" || depth !== undefined;
  const cases = casesOf(operator, { tier, depth: depth ?? usual }).filter(
    (each) => runsAll || !each.isSlowOnGpu,
  );
  const named = only ? cases.filter(({ name }) => name.includes(only)) : cases;
  return sample ? sampleOf(named, sample) : named;
}

/** Runs every case, then throws one error that lists those that failed. */
export async function runCases(cases, runner) {
  const failures = [];
  for (const testCase of cases) {
    await runCase(testCase, [runner]).catch((error) =>
      failures.push(`${testCase.name}\n    ${error.message}`),
    );
  }
  if (!failures.length) return;
  const shown = failures.slice(0, FAILURES_SHOWN).join("\n  ");
  throw new Error(
    `${failures.length} of ${cases.length} cases failed on ${runner.name}:\n  ${shown}`,
  );
}
