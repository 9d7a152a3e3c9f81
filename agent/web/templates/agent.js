// The masthead and the notices: how the agent itself is doing.

import { html } from "./dom.js";
import { commitLink, counted } from "./parts.js";
import { ago, since } from "./time.js";

/** @typedef {import("./api.js").Agent} Agent */

/**
 * @param {Agent} agent
 * @param {boolean} isReachable
 */
export function masthead(agent, isReachable) {
  const source = agent.path ? `${agent.repository} · ${agent.path}` : agent.repository;
  const pulse = isReachable
    ? html("span", { class: "pulse running" }, "Live")
    : html("span", { class: "pulse trouble" }, "Out of date");
  const title = `flinksync ${agent.version}`;
  return [
    html("span", { class: "source", title: source }, source),
    html("span", { title }, html("b", {}, agent.name), ` ${agent.role}`),
    pulse,
  ];
}

/** @param {Agent} agent */
export function headLine(agent) {
  const head = agent.head;
  if (!head) {
    return html("p", { class: "head" }, "The repository has not been read yet.");
  }
  return html(
    "p",
    { class: "head" },
    html("span", { class: "branch" }, head.branch),
    commitLink(agent, head.commit),
    html("span", { class: "subject", title: head.subject }, head.subject),
    html("span", { class: "author" }, head.author),
    ago(head.at),
  );
}

/**
 * @param {"trouble" | "warning" | "changing"} tone
 * @param {string} title
 * @param {string[]} lines
 */
export function notice(tone, title, ...lines) {
  return html(
    "div",
    { class: `notice ${tone}` },
    html("strong", {}, title),
    lines.map((line) => html("p", {}, line)),
  );
}

/** @param {Agent | undefined} agent as it was when it last answered */
export function silenceNotice(agent) {
  const shown = agent ? [`This is how things stood ${since(agent.now)} ago.`] : [];
  return notice("trouble", "The agent does not answer", ...shown);
}

/** @param {import("./api.js").Head} head */
function specErrorsNotice({ errorCount, errors, commit }) {
  const shown = errors.slice(0, 5);
  const rest = errorCount - shown.length;
  const more = rest > 0 ? [`and ${rest} more, which "flinksync validate" lists`] : [];
  const title = `${counted(errorCount, "error")} in the files of ${commit.slice(0, 7)}`;
  return notice("trouble", title, ...shown, ...more);
}

/** @param {Agent} agent */
export function agentNotices(agent) {
  const notices = [];
  if (agent.kubernetesError) {
    notices.push(notice("trouble", "Kubernetes cannot be followed", agent.kubernetesError));
  }
  if (agent.gitError) {
    notices.push(notice("trouble", "The repository cannot be read", agent.gitError));
  }
  if (agent.head?.errorCount) {
    notices.push(specErrorsNotice(agent.head));
  }
  if (agent.role === "standby") {
    const what = "It shows the records that the leader writes, but looks at no job itself.";
    notices.push(notice("changing", "This process is a standby", what));
  }
  return notices;
}
