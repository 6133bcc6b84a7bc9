// Files and folders that the user drops or chooses.

import { announce, project } from "./store.js";

const zones = new WeakMap();
let lit = null;

/** Calls `use` with [{ file, folders }], where `folders` is the path to the file from what was given. */
export function onFiles({ zone, button, input }, use) {
  zones.set(zone, use);
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const given = [...input.files].map((file) => ({
      file,
      folders: file.webkitRelativePath.split("/").slice(0, -1),
    }));
    input.value = "";
    if (given.length) use(given.filter(isWanted));
  });
}

/** The innermost zone, or else the tab's own, so that no part of the page is deaf. */
function zoneAt(node) {
  while (node && !zones.has(node)) node = node.parentElement;
  return node ?? document.querySelector("main > section:not([hidden])");
}

function light(zone) {
  lit?.classList.remove("dropping");
  (lit = zone)?.classList.add("dropping");
}

addEventListener("dragover", (event) => {
  event.preventDefault();
  light(zoneAt(event.target));
});
addEventListener("dragleave", () => light(null));
addEventListener("drop", async (event) => {
  event.preventDefault();
  light(null);
  const use = zones.get(zoneAt(event.target));
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  if (!items.length) return;
  if (!use) return announce("Drop clips on the Teach tab, or a long recording on Review.");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? walk(entry, []) : [{ file: item.getAsFile(), folders: [] }];
  });
  use((await Promise.all(found)).flat().filter(isWanted));
});

/** A file given by itself is always tried. In a folder, only audio is, and nothing hidden. */
function isWanted({ file, folders }) {
  if (!folders.length) return true;
  const isHidden = [...folders.slice(1), file.name].some(
    (name) => name.startsWith(".") || name === "__MACOSX",
  );
  return !isHidden && project.limits.suffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix));
}

/** A file that cannot be opened stands as an empty one, and is named with the other bad files. */
async function walk(entry, folders) {
  if (entry.isFile) {
    return [{ file: await new Promise((ok) => entry.file(ok, () => ok(new File([], entry.name)))), folders }];
  }
  const reader = entry.createReader();
  const entries = [];
  for (let some; (some = await new Promise((ok, fail) => reader.readEntries(ok, fail))).length;)
    entries.push(...some);
  entries.sort((a, b) => a.name.localeCompare(b.name));
  return (await Promise.all(entries.map((child) => walk(child, [...folders, entry.name])))).flat();
}
