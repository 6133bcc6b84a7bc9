// Which tab shows, and keeping in step with the server.

import { isTyping } from "./dom.js";
import { stopPlaying } from "./player.js";
import "./review.js";
import { isTaught, onProject, project, refresh, undo } from "./store.js";
import { stopTake } from "./take.js";
import "./teach.js";
import { stopListening } from "./test.js";

const REFRESH_MS = 1500;

function showTab() {
  if (!project) return;
  const tabs = project.read_only ? ["test"] : ["teach", "test", "review"];
  const tab = tabs.find((name) => location.hash === `#${name}`) ?? tabs[0];
  const shown = tab === "teach" || isTaught() ? tab : "untaught";
  for (const section of document.querySelectorAll("main > section")) section.hidden = section.id !== shown;
  for (const link of document.querySelectorAll("nav a")) {
    link.hidden = !tabs.includes(link.hash.slice(1));
    link.ariaCurrent = link.hash === `#${tab}` ? "page" : null;
  }
  const status = project.read_only ? "Read-only:" : project.revision ? "Saved to" : "Will save to";
  document.querySelector("#saved").textContent = `${status} ${project.file}`;
  if (shown !== "test") stopListening();
}

async function keepInStep() {
  const banner = document.querySelector("#offline");
  try {
    if (!document.hidden || !project) await refresh();
    banner.textContent = "";
  } catch (error) {
    if (banner.textContent !== error.message) banner.textContent = error.message;
  }
  setTimeout(keepInStep, REFRESH_MS);
}

onProject(showTab);
addEventListener("hashchange", () => {
  stopPlaying();
  stopTake();
  showTab();
  scrollTo(0, 0);
});
addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "z" && !event.shiftKey && !isTyping(event)) {
    event.preventDefault();
    undo();
  }
});
// A file dropped beside its target must not replace the page.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
keepInStep();
