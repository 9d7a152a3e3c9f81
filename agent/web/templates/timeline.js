// A cluster's commits, rescales and savepoints, newest first.

import { html } from "./dom.js";
import { commitLink, inWords, sizeOf } from "./parts.js";
import { ago, preciseDuration } from "./time.js";

/**
 * @typedef {import("./api.js").Agent} Agent
 * @typedef {import("./api.js").History} History
 * @typedef {import("./api.js").HistoryEntry} HistoryEntry
 * @typedef {import("./api.js").Savepoint} Savepoint
 */

/** @type {Record<string, string | undefined>} */
const CAUSES = {
  commit: "for a commit",
  autoscaler: "by the autoscaler",
  hold: "for a hold",
  request: "on request",
  drift: "to heal drift",
  health: "for its health",
  schedule: "on schedule",
  failure: "after a failure",
};

/**
 * @param {string} cause
 * @param {string} [action]
 */
export function causeInWords(cause, action) {
  if (cause === "session") {
    return action === "scale" ? "for its jobs" : "with its cluster";
  }
  return CAUSES[cause] ?? cause;
}

/**
 * @param {Agent} agent
 * @param {History} history
 * @param {string} commit
 */
export function commitLine(agent, history, commit) {
  const note = history.commits[commit];
  return html(
    "p",
    { class: "commit-line" },
    commitLink(agent, commit),
    html("span", { class: "subject", title: note?.subject }, note?.subject),
    html("span", { class: "author" }, note?.author),
  );
}

/**
 * @param {string} title
 * @param {(string | false | undefined)[]} remarks
 * @param {string | undefined} at
 * @param {Element | false} [tag]
 */
function heading(title, remarks, at, tag) {
  const remark = html("span", { class: "remark" }, remarks.filter(Boolean).join(" · "));
  return html("div", { class: "heading" }, html("b", {}, title), tag, remark, ago(at));
}

/** @param {number | undefined} millis */
function took(millis) {
  return millis ? `took ${preciseDuration(millis)}` : undefined;
}

/** @param {HistoryEntry} entry */
function kindOf({ outcome, action, commit }) {
  if (outcome !== "succeeded") {
    return "of-failure";
  }
  if (action === "savepoint") {
    return "of-savepoint";
  }
  return commit ? "of-commit" : "of-other";
}

/**
 * @param {Agent} agent
 * @param {History} history
 * @param {HistoryEntry} entry
 */
function entryItem(agent, history, entry) {
  const { action, outcome, commit } = entry;
  const { from, count } = sizeOf(entry);
  const isRescale = from && count && from !== count;
  const title = isRescale ? `${inWords(action)} ${from} → ${count}` : inWords(action);
  const tone = outcome === "superseded" ? "stopped" : "trouble";
  const tag = outcome !== "succeeded" && html("span", { class: `tag ${tone}` }, inWords(outcome));
  const paused = entry.pause && `paused the job for ${preciseDuration(entry.pause.millis)}`;
  const remarks = [!commit && causeInWords(entry.cause, action), took(entry.tookMillis), paused];
  return html(
    "li",
    { class: kindOf(entry) },
    heading(title, remarks, entry.at, tag),
    commit && commitLine(agent, history, commit),
    entry.message && html("p", { class: "detail" }, entry.message),
  );
}

/** @param {Savepoint} savepoint */
function savepointItem({ path, at, periodic, tookMillis, problem }) {
  return html(
    "li",
    { class: "of-savepoint" },
    heading("Savepoint", [periodic && causeInWords("schedule"), took(tookMillis)], at),
    html("p", { class: "detail" }, html("code", {}, path)),
    problem && html("p", { class: "detail" }, problem),
  );
}

/**
 * A savepoint that was an action of its own is in both lists, and is shown once.
 * @param {Agent} agent
 * @param {History} history
 */
export function timeline(agent, history) {
  /** @type {(entry: HistoryEntry) => boolean} */
  const isListedSavepoint = ({ action, outcome, message }) =>
    action === "savepoint" &&
    outcome === "succeeded" &&
    history.savepoints.some(({ path }) => message?.includes(path));
  const entries = history.history.filter((entry) => !isListedSavepoint(entry));
  const items = [
    ...history.savepoints.map((saved) => ({ at: saved.at, item: savepointItem(saved) })),
    ...entries.map((entry) => ({ at: entry.at, item: entryItem(agent, history, entry) })),
  ];
  if (items.length === 0) {
    return html("p", { class: "empty" }, "Nothing has happened yet.");
  }
  items.sort((one, other) => Date.parse(one.at ?? "1970") - Date.parse(other.at ?? "1970"));
  return html("ol", { class: "timeline" }, items.map(({ item }) => item).reverse());
}
