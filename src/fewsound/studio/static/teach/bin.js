// Deleted clips, which the server keeps until the bin is emptied.

import { get, post } from "../api.js";
import { attempt, counted, element, partsOf } from "../dom.js";
import { change, onProject, project } from "../store.js";

const bin = document.querySelector("#bin");
const parts = partsOf(bin);
let latestLoad = 0;

async function load() {
  const mine = ++latestLoad;
  const deletions = await get("studio/bin").catch(() => null); // the banner tells of an outage
  if (!deletions || mine !== latestLoad) return;
  const { bin_bytes: bytes, bin_deletions: most } = project.limits;
  bin.hidden = !deletions.length;
  parts.binCount.textContent = counted(
    deletions.reduce((sum, { count }) => sum + count, 0),
    "clip",
  );
  parts.binPlace.textContent =
    `They are kept in ${project.bin_folder}, outside the classifier. ` +
    `Past ${bytes / 1e6} MB or ${counted(most, "deletion")}, the oldest go for good.`;
  parts.deletions.replaceChildren(...deletions.map(row));
}

function row({ key, time, count, names, labels }) {
  const what = `${counted(count, "clip")} of ${labels.map((label) => label ?? "the background").join(", ")}`;
  const restore = () =>
    attempt(parts.binError, () => change("studio/bin/restore", { key }, `Restored ${what}.`));
  const details = `${new Date(1000 * time).toLocaleString()} · ${names.join(", ")}${count > names.length ? "…" : ""}`;
  return element(
    "li",
    { className: "row" },
    element(
      "div",
      { className: "grow" },
      element("b", {}, what),
      element("p", { className: "soft small" }, details),
    ),
    element("button", { className: "once", onclick: restore, "aria-label": `Restore ${what}` }, "Restore"),
  );
}

parts.emptyBin.onclick = async () => {
  if (!confirm(`Delete ${parts.binCount.textContent} for good? This cannot be undone.`)) return;
  await attempt(parts.binError, () => post("studio/bin/empty"));
  await load();
};
onProject(() => project.read_only || load());
