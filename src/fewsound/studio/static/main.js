// Which tab shows, and keeping in step with the server.

import { Unreached } from "./api.js";
import { attempt, isTyping, partsOf } from "./dom.js";
import "./downloads.js";
import { stopPlaying } from "./player.js";
import "./review/review.js";
import { change, isTaught, onProject, project, refresh, undo } from "./store.js";
import { stopTake } from "./teach/take.js";
import { updateCheck } from "./teach/teach.js";
import { stopListening } from "./test.js";

const REFRESH_MS = 1500;
const OFFLINE =
  "The server does not answer. Start it again with “fewsound serve”, and this page will carry on.";
const NEED_CLIPS = ["test", "download"];

const parts = partsOf(document.querySelector("#notices"));
let isOffline = false;

function showTab() {
  if (!project) return;
  const tabs = project.read_only ? ["test"] : ["teach", "test", "review", "download"];
  const tab = tabs.find((name) => location.hash === `#${name}`) ?? tabs[0];
  const shown = NEED_CLIPS.includes(tab) && !isTaught() ? "untaught" : tab;
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== shown;
  for (const link of document.querySelectorAll("nav a")) {
    link.hidden = !tabs.includes(link.hash.slice(1));
    link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  }
  if (shown !== "test") stopListening();
  if (shown === "teach") updateCheck();
}

function showFile() {
  const { file, file_state: state, read_only: isReadOnly } = project;
  const [status, warning = ""] = {
    saved: [isReadOnly ? `Read-only: ${file}` : `Saved to ${file}`],
    new: [`Will save to ${file}`],
    missing: ["Not saved", `${file} has been moved or deleted. The server has its contents until it stops.`],
    unreadable: ["Not saved", `${file} can no longer be read. Mend it, or move it away to save afresh.`],
  }[state];
  document.querySelector("#saved").textContent = isOffline ? "No server" : status;
  parts.file.hidden = isOffline || !warning;
  parts.fileWarning.textContent = warning;
  parts.save.hidden = isReadOnly || state !== "missing";
}

async function keepInStep() {
  const wasOffline = isOffline;
  try {
    if (!document.hidden || !project || wasOffline) await refresh(wasOffline);
    isOffline = false;
    parts.offline.textContent = "";
    // Setting a picture's address again retries it.
    if (wasOffline) for (const image of document.images) if (!image.naturalWidth) image.src += "";
  } catch (error) {
    isOffline = true;
    const message = error instanceof Unreached ? OFFLINE : error.message;
    if (parts.offline.textContent !== message) parts.offline.textContent = message;
  }
  if (project && isOffline !== wasOffline) showFile();
  setTimeout(keepInStep, REFRESH_MS);
}

/** What such a button did has put something else under the pointer, which a repeat would hit unseen. */
function ignoreRepeat(event) {
  const isRepeat = event.type === "click" ? event.detail > 1 : event.repeat && event.key === "Enter";
  if (isRepeat && event.target.closest(".once")) {
    event.preventDefault();
    event.stopPropagation();
  }
}

onProject(showTab);
onProject(showFile);
parts.save.onclick = () => attempt(parts.saveError, () => change("studio/save"));
for (const kind of ["click", "keydown"]) addEventListener(kind, ignoreRepeat, { capture: true });
addEventListener("hashchange", () => {
  stopPlaying();
  stopTake();
  showTab();
  scrollTo(0, 0);
});
addEventListener("keydown", (event) => {
  if (
    (event.ctrlKey || event.metaKey) &&
    event.key.toLowerCase() === "z" &&
    !event.shiftKey &&
    !isTyping(event)
  ) {
    event.preventDefault();
    if (!event.repeat) undo();
  }
});
keepInStep();
