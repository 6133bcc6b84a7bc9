// One class, or the background: its name, its clips, and the ways to add more.

import { attempt, clock, counted, partsOf } from "../dom.js";
import { onFiles } from "../files.js";
import { change, className, classNumber } from "../store.js";
import { ClipStrip } from "./clip-strip.js";
import { recordTake, stopTake } from "./take.js";
import { sendTake } from "./unsent.js";
import { addClips } from "./upload.js";

export class ClassCard {
  #isRecording = false;
  #shownName = null;

  /** `id` is null for the background. */
  constructor(id) {
    this.id = id;
    this.node = document.querySelector("#class-card").content.firstElementChild.cloneNode(true);
    const parts = (this.parts = partsOf(this.node));
    this.strip = new ClipStrip(id, this.node, parts);
    const isRoom = (this.isRoom = id === null);
    this.node.classList.toggle("background", isRoom);
    parts.fixedName.hidden = !isRoom;
    parts.name.hidden = parts.remove.hidden = isRoom;
    parts.hint.textContent = isRoom
      ? "The room, and anything else that it should ignore. This cuts false alarms."
      : "Press Record and make the sound once, or drop audio files here.";
    parts.remove.onclick = () => this.#remove();
    parts.name.onchange = () => this.#rename();
    parts.record.onclick = () => (this.#isRecording ? stopTake() : this.#record());
    const sources = { zone: this.node, button: parts.choose, input: parts.files };
    onFiles(sources, (given) => this.#add(given.map(({ file }) => file)));
    this.#showRecording(false);
  }

  show(clips, suspects) {
    const { count, hint, name, remove } = this.parts;
    const seconds = clips.reduce((sum, clip) => sum + clip.seconds, 0);
    const label = className(this.id) ?? "Background";
    if (label !== this.#shownName) name.value = this.#shownName = this.node.ariaLabel = label;
    remove.title = remove.ariaLabel = `Delete the class ${label}`;
    this.node.style.setProperty("--class", classNumber(this.id));
    count.textContent =
      counted(clips.length, "clip") + (this.isRoom && seconds ? ` · ${clock(seconds, 0)}` : "");
    hint.hidden = !this.isRoom && clips.length > 0;
    this.strip.show(clips, suspects);
  }

  /** Once the card has left the page, nothing would show that the microphone is on. */
  close() {
    if (this.#isRecording) stopTake();
  }

  async #add(files) {
    const { error, status } = this.parts;
    await attempt(error, async () => {
      if (!files.length) throw new Error("There are no audio files in that folder.");
      const problems = await addClips([{ files, class_id: this.id }], (text) => (status.textContent = text));
      error.textContent = problems.join("\n");
    });
    if (!this.#isRecording) status.textContent = "";
  }

  async #record() {
    const { error, keep, level, status, unheard } = this.parts;
    const onProgress = (seconds) => {
      const text = this.isRoom ? `Recording the room… ${Math.floor(seconds)} s of 30` : "Make the sound now";
      if (status.textContent !== text) status.textContent = text;
    };
    let take;
    unheard.hidden = true;
    this.#showRecording(true);
    await attempt(
      error,
      async () => (take = await recordTake({ isRoom: this.isRoom, meter: level, onProgress })),
    );
    this.#showRecording(false);
    if (!take) return;
    keep.onclick = () => {
      unheard.hidden = true;
      return attempt(error, () => sendTake(take.file, this.id));
    };
    if (this.isRoom || take.holdsSound) await keep.onclick();
    else unheard.hidden = false;
  }

  #showRecording(isRecording) {
    const { level, record, status } = this.parts;
    this.#isRecording = isRecording;
    record.textContent = isRecording ? "Stop" : this.isRoom ? "Record the room" : "Record";
    record.classList.toggle("live", isRecording);
    level.hidden = !isRecording;
    status.textContent = isRecording ? "Opening the microphone…" : "";
  }

  async #rename() {
    const { error, name } = this.parts;
    const [body, was] = [{ class_id: this.id, name: name.value }, this.#shownName];
    await attempt(error, () => change("studio/classes/rename", body, `Renamed ${was} to ${body.name}.`));
    if (name.value === body.name) name.value = this.#shownName;
  }

  async #remove() {
    const remove = () =>
      change("studio/classes/remove", { class_id: this.id }, `Deleted the class ${this.#shownName}.`);
    if (await attempt(this.parts.error, remove)) document.querySelector("#toast button").focus();
  }
}
