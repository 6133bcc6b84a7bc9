// The project as the server last described it, and changes to it.

import { address, get, post } from "./api.js";
import { partsOf } from "./dom.js";

const TOAST_MS = 10000;

const toast = document.querySelector("#toast");
const toastParts = partsOf(toast);
const listeners = [];
const undoable = [];
let toastTimer;
let changesMade = 0;

export let project = null;

export const isTaught = () => project.classes.some(({ clips }) => project.read_only || clips.length);
export const classNumber = (label) => project.classes.findIndex(({ name }) => name === label);

export function onProject(listener) {
  listeners.push(listener);
}

/** Pick up what another tab or the command line has changed. */
export async function refresh() {
  const before = changesMade;
  const latest = await get(address("studio/project", { unless_revision: project?.revision }));
  if (latest && before === changesMade) publish(latest);
}

/** Make a change, and offer to undo it. Resolves to the problems with files; `describe` may take their number. */
export async function change(path, body, describe) {
  const { problems, undo: key } = await send(path, body);
  if (key) {
    const description = typeof describe === "string" ? describe : describe(problems.length);
    undoable.push({ key, description });
    announce(description, true);
  }
  return problems;
}

export async function undo() {
  const last = undoable.pop();
  if (!last) return announce("There is nothing to undo.", false);
  try {
    await send("studio/undo", { key: last.key });
    announce(`Undone: ${last.description}`, false);
  } catch (error) {
    if (!error.status) undoable.push(last);
    announce(`Could not undo: ${error.message}`, false);
  }
}

async function send(path, body) {
  const changed = await post(path, body);
  changesMade += 1;
  publish(changed.project);
  return changed;
}

function publish(latest) {
  project = latest;
  for (const listener of listeners) listener();
}

function announce(text, canUndo) {
  toast.hidden = false;
  toastParts.text.textContent = text;
  toastParts.undo.hidden = !canUndo;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), canUndo ? TOAST_MS : TOAST_MS / 2);
}

toastParts.undo.onclick = undo;
