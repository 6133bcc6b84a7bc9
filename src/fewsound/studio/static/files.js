// Files and folders that the user drops or chooses, and sending them to a class.

import { address, checkSize } from "./api.js";
import { counted } from "./dom.js";
import { change, project } from "./store.js";

const BATCH_BYTES = 32e6;
const BATCH_FILES = 50;

/** Calls `use` with [{ file, folders }], where `folders` is the path to the file from what was given. */
export function onFiles({ zone, button, input }, use) {
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const given = [...input.files].map((file) => ({
      file,
      folders: file.webkitRelativePath.split("/").slice(0, -1),
    }));
    input.value = "";
    use(given.filter(isWanted));
  });
  const claim = (event) => {
    event.preventDefault();
    event.stopPropagation(); // zones lie inside one another
  };
  zone.addEventListener("dragover", (event) => {
    claim(event);
    zone.classList.add("dropping");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("dropping"));
  zone.addEventListener("drop", async (event) => {
    claim(event);
    zone.classList.remove("dropping");
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? walk(entry, []) : [{ file: item.getAsFile(), folders: [] }];
    });
    if (found.length) use((await Promise.all(found)).flat().filter(isWanted));
  });
}

/** Add files to a class, or to the background if `label` is null. Resolves to what was wrong with any. */
export async function addClips(label, files, onProgress) {
  const problems = [];
  const fitting = files.filter((file) => {
    try {
      checkSize(file, project.uploads.clip_bytes);
      return true;
    } catch (error) {
      problems.push(error.message);
      return false;
    }
  });
  let done = 0;
  for (const batch of batches(fitting)) {
    onProgress(files.length === 1 ? "Adding…" : `Adding ${done + 1} of ${fitting.length}…`);
    const form = new FormData();
    for (const file of batch) form.append("files", file, file.name);
    const describe = (failed) =>
      `Added ${counted(batch.length - failed, "clip")} to ${label ?? "the background"}.`;
    problems.push(...(await change(address("studio/clips", { label }), form, describe)));
    done += batch.length;
  }
  return problems;
}

/**
 * As with `fewsound fit`, a clip's class is the first folder under those that all the clips share. Background
 * has the class null. Gives the clips by class, and how many test clips were left out.
 */
export function byClass(given) {
  const loose = given.find(({ folders }) => !folders.length);
  if (loose) throw new Error(`${loose.file.name} needs a class. Add a class, then drop the file on it.`);
  const isSplit = (name) => /^(train(ing)?|test(ing)?|val(id|idation)?|dev)$/i.test(name);
  let depth = 0;
  const isBackground = (name) => /^(background$|_background_noise_$|-)/i.test(name);
  const background = [];
  const canDescend = ({ folders }) =>
    folders.length > depth + 1 && (folders[depth] === given[0].folders[depth] || isSplit(folders[depth]));
  for (; ; depth += 1) {
    const groups = Map.groupBy(given, ({ folders }) => isBackground(folders[depth]));
    background.push(...(groups.get(true) ?? []));
    given = groups.get(false) ?? [];
    const hasSiblings = groups.has(true) && !given.every(({ folders }) => isSplit(folders[depth]));
    if (!given.length || hasSiblings || !given.every(canDescend)) break;
  }
  const isShared = given.every(({ folders }) => folders[depth] === given[0].folders[depth]);
  const isBeside = ({ folders }) => folders.length === depth + 1;
  if (isShared && !background.length && !given.every(isBeside)) {
    const { file } = given.find(isBeside);
    throw new Error(
      `${file.name} lies beside the class folders. Move it into one, or drop the folder on a class.`,
    );
  }
  const key = ({ folders }) => folders[depth].toLowerCase();
  const isTest = ({ folders }) => [depth - 1, depth + 1].some((at) => /^test(ing)?$/i.test(folders[at]));
  const isTrain = ({ folders }) => [depth - 1, depth + 1].some((at) => /^train(ing)?$/i.test(folders[at]));
  const trained = new Set(given.filter(isTrain).map(key));
  const kept = given.filter((clip) => !isTest(clip) || !trained.has(key(clip)));
  const classes = Map.groupBy(kept, ({ folders }) => folders[depth]);
  if (background.length) classes.set(null, background);
  return { classes, leftOut: given.length - kept.length };
}

/** A file given by itself is always tried. In a folder, only audio is, and nothing hidden. */
function isWanted({ file, folders }) {
  if (!folders.length) return true;
  const isHidden = [...folders.slice(1), file.name].some(
    (name) => name.startsWith(".") || name === "__MACOSX",
  );
  return !isHidden && project.uploads.suffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix));
}

async function walk(entry, folders) {
  if (entry.isFile) return [{ file: await new Promise((ok, fail) => entry.file(ok, fail)), folders }];
  const reader = entry.createReader();
  const entries = [];
  for (let some; (some = await new Promise((ok, fail) => reader.readEntries(ok, fail))).length;)
    entries.push(...some);
  entries.sort((a, b) => a.name.localeCompare(b.name));
  return (await Promise.all(entries.map((child) => walk(child, [...folders, entry.name])))).flat();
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
