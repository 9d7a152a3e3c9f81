// One cluster in full.

import { notice } from "./agent.js";
import { html } from "./dom.js";
import { troubleFirst } from "./fleet.js";
import { loadLegend, loadPlots } from "./load.js";
import { BAD_PHASES, badges, counted, groupOf, headlineOf } from "./parts.js";
import { inWords, labelOf, sessionLink, sizeOf } from "./parts.js";
import { addressOf } from "./place.js";
import { plotLegend, replicaPlot, sizeTitle } from "./plot.js";
import { stepper } from "./steps.js";
import { ago, duration, now, since } from "./time.js";
import { causeInWords, commitLine, timeline } from "./timeline.js";

/**
 * @typedef {import("./api.js").Agent} Agent
 * @typedef {import("./api.js").Cluster} Cluster
 * @typedef {import("./api.js").History} History
 * @typedef {import("./api.js").Load} Load
 * @typedef {import("./dom.js").Child} Child
 */

export function backLink() {
  return html("a", { class: "back", href: "./" }, "← All clusters");
}

/**
 * Why it does not run what Git wants, unless its phase or its step already says so.
 * @param {Cluster} cluster
 */
function lagNotice({ live, message, operation }) {
  const isSaid = message !== undefined && live.message.endsWith(message);
  if (!live.behindSince || isSaid || (operation && live.outcome !== "failed")) {
    return undefined;
  }
  const tone = live.outcome === "failed" ? "trouble" : "changing";
  return notice(tone, `Behind Git for ${since(live.behindSince)}`, live.message);
}

/**
 * @param {Agent} agent
 * @param {Cluster} cluster
 * @param {History} history
 */
export function clusterSummary(agent, cluster, history) {
  const { live, attempt, waitingRequest } = cluster;
  const isBad = BAD_PHASES.includes(cluster.phase);
  const title = html("h1", {}, html("small", {}, `${cluster.namespace}/`), cluster.name);
  const lag = lagNotice(cluster);
  if (attempt?.message === live.message) {
    lag?.append(commitLine(agent, history, attempt.commit));
  }
  const notices = [
    html("p", { class: isBad ? "message notice trouble" : "message" }, cluster.message),
    live.error && notice("trouble", "The agent cannot look at this cluster", live.error),
    lag,
    waitingRequest && notice("changing", `A request waits: ${waitingRequest}`),
  ];
  const session = cluster.cluster && html("p", { class: "session" }, "on ", sessionLink(cluster));
  const heading = html("div", { class: "title" }, title, session, badges(cluster));
  return [backLink(), heading, html("div", {}, notices)];
}

/**
 * @param {string} id
 * @param {Child[]} heading
 * @param {Child[]} children
 */
function card(id, [title, ...beside], ...children) {
  const header = html("header", {}, html("h2", {}, title), beside);
  return html("section", { id, class: "card" }, header, children);
}

/**
 * @param {Agent} agent
 * @param {Cluster} cluster
 * @param {History} history
 */
function operationCard(agent, { operation, attempt }, history) {
  if (!operation) {
    return undefined;
  }
  const { action, cause, step, summary, startedAt, stepStartedAt, stepDeadline } = operation;
  const timing = [
    stepStartedAt && ` for ${since(stepStartedAt)}`,
    stepDeadline && ` · its deadline is in ${duration(Date.parse(stepDeadline) - now())}`,
  ];
  const started = html("p", {}, `${causeInWords(cause, action)} · began `, ago(startedAt));
  return card(
    "operation",
    [`${inWords(action)} under way`, started],
    cause === "commit" && attempt && commitLine(agent, history, attempt.commit),
    summary && html("p", { class: "detail" }, summary),
    stepper(operation, "large"),
    html("p", { class: "detail" }, html("b", {}, inWords(step)), timing),
  );
}

/** @param {Cluster} job */
function jobItem(job) {
  return html(
    "li",
    { class: groupOf(job) },
    html("a", { href: addressOf({ cluster: labelOf(job) }) }, job.name),
    badges(job),
    html("span", { class: "remark" }, job.slots ? counted(job.slots, "slot") : ""),
    html("p", { class: "detail" }, headlineOf(job)),
  );
}

/** @param {Cluster} cluster */
function jobsCard({ jobs, totalSlots = 0, slotsByHand }) {
  if (!jobs?.length) {
    return undefined;
  }
  const taken = jobs.reduce((sum, job) => sum + sizeOf(job).count, 0);
  const others = slotsByHand ? `, and jobs that are not in Git take ${slotsByHand}` : "";
  const share = html("p", {}, `take ${taken} of ${counted(totalSlots, "slot")}`, others);
  return card("jobs", ["Jobs", share], html("ul", {}, troubleFirst(jobs).map(jobItem)));
}

/** @param {Cluster} cluster */
function driftCard({ live: { drift } }) {
  if (!drift) {
    return undefined;
  }
  const command = html("code", {}, "flinksync drift");
  return card(
    "drift",
    ["Drift", html("p", {}, "first seen ", ago(drift.since))],
    html("p", {}, drift.summary),
    drift.problem && html("p", {}, html("b", {}, "Not healed: "), drift.problem),
    html("p", { class: "detail" }, command, " lists every field."),
  );
}

/**
 * @param {Agent} agent
 * @param {Cluster} cluster
 * @param {History} history
 */
function factsCard(agent, cluster, history) {
  /** @type {(text: string | undefined) => Child} */
  const code = (text) => text && html("code", {}, text);
  /** @type {[string, Child][]} */
  const facts = [
    ["Applied", cluster.appliedCommit && commitLine(agent, history, cluster.appliedCommit)],
    ["Image", code(cluster.image)],
    ["TaskManagers", !cluster.cluster && cluster.replicas?.toString()],
    ["Slots", (cluster.slots ?? cluster.totalSlots)?.toString()],
    ["Parallelism", cluster.parallelism?.toString()],
    ["Checkpoint", ago(cluster.live.lastCheckpointAt)],
    ["Savepoint", ago(cluster.lastSavepoint?.at)],
    ["Release", cluster.release?.toString()],
    ["Job", code(cluster.jobId)],
    ["Restore point", code(cluster.restorePoint)],
  ];
  const known = facts.flatMap(([name, value]) =>
    value ? [html("dt", {}, name), html("dd", {}, value)] : [],
  );
  return known.length > 0 && card("facts", ["Now"], html("dl", {}, known));
}

/**
 * @param {Agent} agent
 * @param {Cluster} cluster
 * @param {History} history
 * @param {Load} load
 */
export function clusterCards(agent, cluster, history, load) {
  const hasPlots = load.series.to.length > 0;
  const wide = [
    operationCard(agent, cluster, history),
    driftCard(cluster),
    jobsCard(cluster),
    (hasPlots || cluster.jobId !== undefined) &&
      card("load", ["Load", hasPlots && loadLegend()], ...loadPlots(load, history)),
    card("replicas", [sizeTitle(cluster), plotLegend()], replicaPlot(cluster, history)),
    factsCard(agent, cluster, history),
  ];
  const narrow = card("timeline", ["Timeline"], timeline(agent, history));
  return [html("div", { class: "columns" }, html("div", {}, wide), html("div", {}, narrow))];
}
