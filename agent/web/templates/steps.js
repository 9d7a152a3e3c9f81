// How far an operation has come.

import { html } from "./dom.js";
import { inWords } from "./parts.js";

/**
 * @typedef {import("./api.js").Operation} Operation
 * @typedef {{title: string, steps: string[]}} Stage
 */

const PREPARE = { title: "Prepare", steps: ["prepare"] };
const STOP = {
  title: "Stop",
  steps: [
    "stop", "stopWithSavepoint", "lastCheckpoint", "cancel", "evict", "search", "sweep", "clear",
  ],
};
const START = { title: "Start", steps: ["start"] };
const VERIFY = { title: "Verify", steps: ["verify"] };
const FINISH = { title: "Finish", steps: ["publish"] };

/** @type {Record<string, Stage[] | undefined>} */
const STAGES = {
  create: [PREPARE, START, VERIFY, FINISH],
  resume: [PREPARE, START, VERIFY, FINISH],
  rollback: [STOP, START, VERIFY, FINISH],
  suspend: [STOP, FINISH],
  delete: [STOP, FINISH],
  update: [FINISH],
  savepoint: [{ title: "Take a savepoint", steps: ["takeSavepoint"] }],
  scale: [
    { title: "Get the slots", steps: ["addTaskManagers"] },
    { title: "Rescale", steps: ["checkpointBeforeRescale", "rescale"] },
    { title: "Checkpoint", steps: ["checkpointAfterRescale"] },
    { title: "Finish", steps: ["removeTaskManagers", "publish"] },
  ],
};
const REPLACEMENT = [PREPARE, STOP, START, VERIFY, FINISH];

/**
 * A step off the usual path is shown alone, since there is no telling how far along it is.
 * @param {Operation} operation
 * @param {number | undefined} release the cluster's current one
 * @returns {{title: string, state: "done" | "current" | "ahead"}[]}
 */
function progressOf({ action, step }, release) {
  for (const stages of [STAGES[action] ?? [], REPLACEMENT]) {
    // Unless it is warm, a change prepares its release after it has stopped the old one.
    const shown = step === "prepare" && !release && stages.includes(STOP) ? "start" : step;
    const current = stages.findIndex((stage) => stage.steps.includes(shown));
    if (current >= 0) {
      return stages.map(({ title }, index) => {
        const notCurrent = index < current ? "done" : "ahead";
        return { title, state: index === current ? "current" : notCurrent };
      });
    }
  }
  return [{ title: inWords(step), state: "current" }];
}

/**
 * @param {Operation} operation
 * @param {number | undefined} release
 * @param {"small" | "large"} size
 */
export function stepper(operation, release, size) {
  const stages = progressOf(operation, release).map(({ title, state }) =>
    html(
      "li",
      { class: state, title, "aria-current": state === "current" && "step" },
      html("span", {}, title),
    ),
  );
  return html("ol", { class: `stepper ${size}` }, stages);
}
