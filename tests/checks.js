// The checks that run on every device, as `{ name, run }`, for Vitest and for `run.mjs` alike.

import { runCase, runCases, selectCases } from "./framework/fixture.js";
import { RUNNERS } from "./framework/runners.js";
import { OPERATORS } from "./operators/index.js";

const isSelected = (name, { device }, { operators, gpuOperators = operators }) =>
  new RegExp(device === "cpu" ? operators : gpuOperators).test(name);

/** One check for each operator on each runner. */
export const operatorChecks = (settings, runners = RUNNERS) =>
  runners
    .filter(({ device }) => settings.devices.includes(device))
    .flatMap((runner) =>
      OPERATORS.filter(({ name }) => isSelected(name, runner, settings)).flatMap((operator) => {
        const cases = selectCases(operator, runner, settings);
        const name = `${operator.name}, ${runner.name} (${cases.length} cases)`;
        return cases.length ? [{ name, run: () => runCases(cases, runner) }] : [];
      }),
    );

/** One check for each large case, on all the runners at once, since its reference takes longest. */
export function largeChecks(settings, runners = RUNNERS) {
  const chosen = runners.filter(({ device }) => settings.devices.includes(device));
  return OPERATORS.filter(({ name }) => new RegExp(settings.operators).test(name))
    .flatMap((operator) => selectCases(operator, chosen[0], { ...settings, tier: "large" }))
    .map((testCase) => ({ name: testCase.name, run: () => runCase(testCase, chosen) }));
}

/** One check for each device and entry of `table`, a function of the device by name. */
export const deviceChecks = (settings, table) =>
  settings.devices.flatMap((device) =>
    Object.entries(table).map(([name, run]) => ({
      name: `${name}, ${device}`,
      run: () => run(device),
    })),
  );
