// The Teach tab: the classes, and what to do next.

import { Unreached, get } from "../api.js";
import { arrange, attempt, partsOf } from "../dom.js";
import { onFiles } from "../files.js";
import { change, isTaught, onProject, project } from "../store.js";
import "./bin.js";
import { ClassCard } from "./class-card.js";
import { byClass } from "./folders.js";
import { addClips } from "./upload.js";

const ENOUGH_CLIPS = 5;

const section = document.querySelector("#teach");
const parts = partsOf(section);
const background = new ClassCard(null);
let cards = new Map();
let check = null;
let isChecking = false;

function draw() {
  const isFresh = !project.classes.length && !project.background.length;
  section.classList.toggle("fresh", isFresh);
  parts.welcome.hidden = parts.steps.hidden = !isFresh;
  parts.guide.hidden = background.node.hidden = isFresh;
  parts.onward.hidden = !isTaught();
  parts.formTitle.textContent = isFresh ? "What is the sound called?" : "Add another sound";
  parts.next.textContent = nextStep();
  parts.summary.textContent = isTaught()
    ? (check?.summary ?? "")
    : "About five clips of each sound are enough.";

  const suspects = check?.suspects ?? {};
  const before = cards;
  cards = new Map(project.classes.map(({ id }) => [id, before.get(id) ?? new ClassCard(id)]));
  for (const [id, card] of before) if (!cards.has(id)) card.close();
  for (const { id, clips } of project.classes) cards.get(id).show(clips, suspects);
  background.show(project.background, suspects);
  arrange(parts.classes, [...[...cards.values()].map(({ node }) => node), parts.form, background.node]);
}

function nextStep() {
  if (!project.classes.length) return "Add a class for a sound that it should recognise";
  const { name, clips } = project.classes.reduce((a, b) => (b.clips.length < a.clips.length ? b : a));
  if (!clips.length) return `Record “${name}”, or add files of it`;
  if (clips.length < ENOUGH_CLIPS) return `Add ${ENOUGH_CLIPS - clips.length} more of “${name}”`;
  if (Object.keys(check?.suspects ?? {}).length) return "Listen to the clips marked with “!”";
  if (!project.background.length) return "Record the room, so that it knows what to ignore";
  if (project.classes.length === 1 || !check?.neediest_class) return "Ready to test";
  return `Ready to test. More of “${check.neediest_class}” would help most`;
}

/** One check at a time, and one more if the project changed meanwhile. */
export async function updateCheck() {
  if (isChecking) return;
  isChecking = true;
  for (let checked = null; checked !== project.revision && isTaught() && !section.hidden; draw()) {
    checked = project.revision;
    check = await get("studio/check").catch((error) =>
      error instanceof Unreached ? null : { summary: error.message },
    );
  }
  isChecking = false;
}

async function addFolders(given) {
  await attempt(parts.error, async () => {
    if (!given.length) throw new Error("There are no audio files in that folder.");
    const { classes, notes } = byClass(given);
    const groups = [...classes].map(([label, members]) => {
      const known = project.classes.find(({ name }) => name.toLowerCase() === label?.toLowerCase());
      return { files: members.map(({ file }) => file), ...(known ? { class_id: known.id } : { label }) };
    });
    const problems = await addClips(groups, (text) => (parts.status.textContent = text));
    parts.error.textContent = [...notes, ...problems].join("\n");
  });
  parts.status.textContent = "";
  if (parts.error.textContent) parts.error.scrollIntoView({ block: "nearest" });
}

parts.form.onsubmit = async (event) => {
  event.preventDefault();
  const name = parts.name.value;
  if (
    await attempt(parts.error, () => change("studio/classes", { name }, `Added the class ${name.trim()}.`))
  ) {
    parts.name.value = "";
    [...cards.values()].at(-1).parts.record.focus();
  }
};
onFiles({ zone: section, button: parts.chooseFolder, input: parts.folder }, addFolders);
onProject(() => project.read_only || draw());
