// Sending files to classes.

import { checkFile } from "../api.js";
import { counted } from "../dom.js";
import { Step, className, project } from "../store.js";

const BATCH_BYTES = 32e6;
const BATCH_FILES = 20;

/**
 * Add each of `groups`, as one step to undo. A group has `files`, and a `class_id` or a new class's `label`;
 * with neither it is background. Resolves to what was wrong with any file.
 */
export async function addClips(groups, onProgress = () => {}) {
  const problems = [];
  const filled = new Set();
  const total = groups.reduce((sum, { files }) => sum + files.length, 0);
  let [added, sending] = [0, 0];
  const step = new Step((answer) => {
    added += sending - answer.problems.length;
    return `Added ${counted(added, "clip")} to ${destination(filled.add(answer.class_id))}.`;
  });
  for (let { files, ...target } of groups) {
    for (const batch of batches(await readable(files, problems))) {
      onProgress(total === 1 ? "Adding…" : `Adding ${added + problems.length + 1} of ${total}…`);
      const form = new FormData();
      for (const file of batch) form.append("files", file, file.name);
      sending = batch.length;
      const answer = await step.send("studio/clips", form, target).catch((error) => {
        if (added) error.message = `Only ${added} of ${total} files were added. ${error.message}`;
        throw error;
      });
      if (!answer) return problems;
      problems.push(...answer.problems);
      if (answer.class_id) target = { class_id: answer.class_id }; // the class may be renamed from now on
    }
  }
  return problems;
}

function destination(ids) {
  const classes = [...ids].filter(Boolean);
  const named = classes.length > 1 ? [`${classes.length} classes`] : classes.map(className);
  return [...named, ...(ids.has(null) ? ["the background"] : [])].join(" and ");
}

async function readable(files, problems) {
  const checks = await Promise.allSettled(files.map((file) => checkFile(file, project.limits.clip_bytes)));
  problems.push(...checks.filter(({ reason }) => reason).map(({ reason }) => reason.message));
  return files.filter((_, place) => !checks[place].reason);
}

function* batches(files) {
  let [batch, bytes] = [[], 0];
  for (const file of files) {
    if (batch.length === BATCH_FILES || (batch.length && bytes + file.size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(file);
    bytes += file.size;
  }
  if (batch.length) yield batch;
}
