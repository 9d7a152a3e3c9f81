// What the fleet's view and a cluster's view both say of a cluster.

import { html } from "./dom.js";
import { addressOf } from "./place.js";

/**
 * @typedef {import("./api.js").Agent} Agent
 * @typedef {import("./api.js").Cluster} Cluster
 * @typedef {"trouble" | "drifted" | "changing" | "running" | "stopped"} Group
 */

/** @type {{id: Group, title: string}[]} In the order in which they deserve a look. */
export const GROUPS = [
  { id: "trouble", title: "In trouble" },
  { id: "drifted", title: "Drifted" },
  { id: "changing", title: "Changing" },
  { id: "running", title: "Running" },
  { id: "stopped", title: "Stopped" },
];

/** The worst first. */
export const BAD_PHASES = ["Blocked", "Failed", "Unhealthy", "RollingBack"];
const STOPPED_PHASES = ["Suspended", "Finished", "Deleted"];

/** @param {Cluster} cluster */
export function labelOf(cluster) {
  return `${cluster.namespace}/${cluster.name}`;
}

/**
 * @param {Cluster} cluster
 * @returns {Group}
 */
function groupByPhase({ phase }) {
  if (BAD_PHASES.includes(phase)) {
    return "trouble";
  }
  if (STOPPED_PHASES.includes(phase)) {
    return "stopped";
  }
  return phase === "Running" ? "running" : "changing";
}

/**
 * A job that runs well is in trouble too if the commit that was meant to change it has failed.
 * @param {Cluster} cluster
 * @returns {Group}
 */
export function groupOf(cluster) {
  const byPhase = groupByPhase(cluster);
  if (byPhase === "trouble" || cluster.live.outcome === "failed" || cluster.live.error) {
    return "trouble";
  }
  if (cluster.live.drift) {
    return "drifted";
  }
  return cluster.live.outcome === "pending" ? "changing" : byPhase;
}

/**
 * The one sentence that matters most.
 * @param {Cluster} cluster
 */
export function headlineOf(cluster) {
  const phaseSaysIt = BAD_PHASES.includes(cluster.phase) || cluster.operation;
  const { error, drift, message } = cluster.live;
  const atRest = groupOf(cluster) === "drifted" ? drift?.summary : undefined;
  return error ?? (phaseSaysIt ? cluster.message : atRest) ?? message;
}

/** @param {string} name such as "RollingBack" */
export function inWords(name) {
  const words = name.replace(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A session job's size is in slots, and any other in TaskManagers.
 * @param {{replicas?: number, fromReplicas?: number, slots?: number, fromSlots?: number}} sized
 */
export function sizeOf({ replicas, fromReplicas, slots, fromSlots }) {
  const unit = (slots ?? fromSlots) === undefined ? "TaskManager" : "slot";
  return { from: fromSlots ?? fromReplicas ?? 0, count: slots ?? replicas ?? 0, unit };
}

/** @param {Cluster} job */
export function sessionLink({ namespace, cluster }) {
  return cluster && html("a", { href: addressOf({ cluster: `${namespace}/${cluster}` }) }, cluster);
}

/** @param {Cluster} cluster */
export function badges(cluster) {
  const hasRecord = cluster.phase !== "Unknown";
  const failed = cluster.live.outcome === "failed";
  const phaseGroup = hasRecord ? groupByPhase(cluster) : groupOf(cluster);
  return html(
    "span",
    { class: "badges" },
    html("span", { class: `phase ${phaseGroup}` }, inWords(cluster.phase)),
    failed && phaseGroup !== "trouble" && html("span", { class: "tag trouble" }, "Commit failed"),
    cluster.live.drift && html("span", { class: "tag drifted" }, "Drifted"),
    cluster.held && html("span", { class: "tag warning" }, "On hold"),
  );
}

/**
 * @param {Agent} agent
 * @param {string} commit
 */
export function commitLink(agent, commit) {
  const text = commit.slice(0, 7);
  if (!agent.repositoryPage) {
    return html("code", { class: "commit", title: commit }, text);
  }
  const href = `${agent.repositoryPage}/commit/${encodeURIComponent(commit)}`;
  return html("a", { class: "commit", title: commit, href }, text);
}
