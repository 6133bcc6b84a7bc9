// The project as the server last described it, and changes to it.

import { Unreached, address, get, post } from "./api.js";
import { partsOf } from "./dom.js";

const TOAST_MS = 10000;

const toast = document.querySelector("#toast");
const toastParts = partsOf(toast);
const listeners = [];
const undoable = [];
let toastTimer;
let changesMade = 0;
let lastInLine = Promise.resolve();

export let project = null;

/** Settles once the undos that were asked for are done. */
export let undoing = Promise.resolve();

export const isTaught = () => project.classes.some(({ clips }) => project.read_only || clips.length);
export const classNumber = (id) => project.classes.findIndex((each) => each.id === id);
export const className = (id) => project.classes[classNumber(id)]?.name;

export function onProject(listener) {
  listeners.push(listener);
}

/** Pick up what another tab or the command line has changed. After an outage, everything is told afresh. */
export async function refresh(wasOffline) {
  const before = changesMade;
  const latest = await get(
    address("studio/project", { unless_revision: wasOffline ? null : project?.revision }),
  );
  if (latest && before === changesMade) publish(latest);
}

/** What one gesture did, which one undo takes back, however many requests it took. */
export class Step {
  key = null;
  isUndone = false;

  /** `description` is text, or a function of the server's answer. */
  constructor(description, onUndone = () => {}) {
    Object.assign(this, { description, onUndone });
  }

  /** Resolves to the server's answer, or to null if the step has been undone meanwhile. */
  send(path, body, query = {}) {
    return inTurn(async () => {
      if (this.isUndone) return null;
      const answer = await send(address(path, { ...query, step: this.key }), body);
      if (answer.undo) {
        if (!this.key) undoable.push(this);
        this.key = answer.undo;
        this.text = typeof this.description === "string" ? this.description : this.description(answer);
        announce(this.text, this);
      }
      return answer;
    });
  }
}

export const change = (path, body, description, onUndone) => new Step(description, onUndone).send(path, body);

/** It waits for a change that is on its way, since that is the one which is meant. */
export function undo(wanted) {
  undoing = inTurn(async () => {
    const step = wanted ?? undoable.at(-1);
    if (!undoable.includes(step)) return announce("There is nothing to undo.");
    try {
      await send("studio/undo", { key: step.key });
      step.isUndone = true;
      announce(`Undone: ${step.text}`);
      await step.onUndone();
    } catch (error) {
      announce(`Could not undo: ${error.message}`);
      if (error instanceof Unreached) return;
    }
    undoable.splice(undoable.indexOf(step), 1);
  });
}

export function announce(text, step) {
  toast.hidden = false;
  toastParts.text.textContent = text;
  toastParts.undo.hidden = !step;
  toastParts.undo.onclick = () => undo(step);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MS);
}

function inTurn(work) {
  const done = lastInLine.then(work);
  lastInLine = done.catch(() => {});
  return done;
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
